"""An enrolment from the owner's view gives a finger to the person who was meant, or to nobody."""

import time

import pytest

from fakes.doors import Hands, eventually, running_door
from fakes.pages import Visitor

ADA, PAT, PASSER_BY = 1, 2, 3
RELAY = '[relay]\ngpio = 23\nactive = "high"\n'


@pytest.fixture
def door(cli, finger, monkeypatch):
    cli("enroll", "ada", *finger(ADA)[:4])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", Visitor.PASSWORD)
    cli("page")
    with running_door(RELAY) as door:
        door.hand = Hands()
        yield door


@pytest.fixture
def page(door):
    return Visitor.of(door.service)


def start(page, query="", **edits):
    form = page.form(f"enrol{query}", "/owner/enrol") | {"finger": "left-ring", "consent": "on"}
    assert page.post("enrol", form | edits).status_code == 303
    eventually(lambda: "Touch" in page.shared.enrolling.prompt)


def touch(door, number, times=4):
    for _ in range(times):
        door.sockets[0].waiting.put(door.hand(number))


def ending(page):
    """What the page says in the end, while its owner watches it."""
    eventually(lambda: 'id="ended"' in page.get("enrolment"), pause=0.1)
    return page.get("enrolment")


def names(cli):
    return [row["user"] for row in cli("list", "--json").objects]


@pytest.mark.parametrize("logs_out", [True, False])
def test_it_ends_when_its_owner_leaves(cli, door, page, monkeypatch, logs_out):
    start(page, name="Pat")
    assert door.service.message().title == "Enrolling Pat"
    assert all("Pat is being enrolled" in page.get(path) for path in ("", "log", "health"))
    if logs_out:
        page.post("logout")
    else:
        monkeypatch.setattr("fpedge.web.enrolling.ABSENT_SECONDS", 1)
    eventually(lambda: page.shared.enrolling.error)
    assert (door.touch(door.hand(ADA)), names(cli)) == ("opened", ["ada"])


def test_a_passer_by_who_is_quick_is_not_enrolled_either(cli, door, page):
    start(page, name="Pat")
    touch(door, PASSER_BY)
    eventually(lambda: page.shared.enrolling.ended)
    assert (len(page.shared.enrolling.touches), names(cli)) == (4, ["ada"])


def test_it_fails_if_its_person_is_deleted_meanwhile(cli, door, page):
    cli("people", "set", "ada", "--suspend")
    start(page, "?name=ada")
    cli("delete", "ada")
    touch(door, PAT)
    assert "deleted meanwhile" in ending(page)
    assert cli("people", "--json").objects == []


def test_a_further_finger_changes_no_limit_and_a_newcomer_starts_in_no_group(cli, door, page):
    cli("group", "staff", "--every-door")
    cli("people", "set", "ada", "--groups", "none")
    for query, number in (("?name=ada", PASSER_BY), ("", PAT)):
        start(page, query, name="Pat")
        touch(door, number)
        assert "they are in no group" in ending(page)
    assert names(cli) == ["ada", "ada", "Pat"]


def test_a_second_start_leads_to_the_first_and_cancelling_frees_the_door(door, page):
    start(page, name="Pat")
    again = {"name": "Pat", "finger": "left-ring", "consent": "on"}
    assert "already being enrolled" in page.post("enrol", again, follow_redirects=True).text
    page.post("enrolment", page.form("enrolment", "/owner/enrolment"))
    assert "It was cancelled" in ending(page)
    assert door.touch(door.hand(ADA)) == "opened"
    assert "That enrolment is over" in page.get("enrolment?id=of-an-earlier-service")


def test_a_name_that_exists_is_asked_about(page):
    reply = page.post("enrol", {"name": "ADA", "finger": "left-ring", "consent": "on"})
    assert ("Which ADA is meant?" in reply.text, page.shared.enrolling) == (True, None)


@pytest.mark.parametrize("seconds", [0.1, 1, 5])
def test_the_last_touch_of_a_refused_enrolment_opens_nothing(door, page, seconds):
    faults = door.sockets[0].module.faults
    start(page, name="Pat")
    touch(door, ADA, 3)
    eventually(
        lambda: "4 of 4" in page.get("enrolment") and "Touch" in page.shared.enrolling.prompt
    )
    faults.stuck_finger = True
    touch(door, ADA, 1)
    eventually(lambda: page.get("enrolment") and len(page.shared.enrolling.touches) == 4)
    for _ in range(round(seconds * 10)):
        page.get("enrolment")
        time.sleep(0.1)
    faults.stuck_finger = False
    assert "already enrolled" in ending(page)
    assert door.touch(door.hand(PASSER_BY)) == "unknown"
    assert [state.state for state in door.pin(23).states] == [False]
