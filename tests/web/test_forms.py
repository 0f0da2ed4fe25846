"""The owner's forms change what was edited, and nothing else."""

import pytest

from fakes.doors import usual_location
from fakes.pages import Visitor
from fpedge.door.config import Config
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service


@pytest.fixture
def page(cli, finger, monkeypatch):
    cli("enroll", "ada", finger(0)[0])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", Visitor.PASSWORD)
    cli("page")
    return Visitor.of(Service(usual_location(), Outputs(Config()), None))


def form_of_ada(page):
    return page.form("person?name=ada", "/owner/person")


def ada(cli):
    return cli("people", "--json").objects[0]


def test_the_owner_sets_groups_and_finds_a_name(cli, page):
    cli("group", "Staff", "--every-door")
    for ticked, kept in ((["Staff"], ["staff"]), ([], []), (["Everywhere"], ["everywhere"])):
        page.post("person", form_of_ada(page) | {"groups": ["none", *ticked]})
        assert ada(cli)["groups"] == kept
    assert "Saved. ada may enter at every door" in page.get()
    assert "Nobody of that name" in page.get("?find=nobody+here")


def test_a_stale_form_undoes_nothing(cli, page):
    stale = form_of_ada(page)
    page.post("person", form_of_ada(page) | {"disabled": "on", "right-index": "duress"})
    assert "was changed since" in page.post("person", stale).text
    assert page.post("person", stale | {"until": "2999-01-01T12:00"}).status_code == 303
    assert "was changed since" in page.post("person", stale | {"until": "2999-06-01T12:00"}).text
    now = ada(cli)
    assert (now["disabled"], now["roles"]) == (True, {"right-index": "duress"})
    assert now["until"].startswith("2999-01-0")


def test_a_form_does_not_reach_whoever_has_the_name_now(cli, page):
    stale = form_of_ada(page)
    cli("delete", "ada"), cli("people", "add", "ada")
    assert page.post("person", stale | {"disabled": "on"}).status_code == 400
    assert not ada(cli)["disabled"]


def test_a_mistyped_year_is_refused(cli, page):
    reply = page.post("person", form_of_ada(page) | {"until": "0027-03-31T18:00"})
    assert ("is not a date" in reply.text, ada(cli)["until"]) == (True, None)


def test_a_new_schedule_does_not_overwrite_one(cli, page):
    cli("schedule", "cleaners", "mon")
    assert (
        "already a schedule" in page.post("schedules", {"name": "Cleaners", "hours": "daily"}).text
    )
    assert cli("schedule", "--json").objects == [{"schedule": "cleaners", "hours": "mon"}]


def test_a_change_after_the_session_ended_is_offered_again(cli, page, monkeypatch):
    form = form_of_ada(page) | {"disabled": "on"}
    with monkeypatch.context() as patch:
        patch.setattr("fpedge.web.sessions.IDLE_SECONDS", 0)
        assert "was not saved" in page.post("person", form, follow_redirects=True).text
    assert (page.log_in().location, ada(cli)["disabled"]) == ("/owner/unsaved", False)
    page.post("person", page.form("unsaved", "/owner/person"))
    assert ada(cli)["disabled"]


def test_erasing_is_its_own_act(cli, page):
    page.post("person/delete", {"name": "ada", "finger": "right-index", "erase": "on"})
    assert [row["user"] for row in cli("log", "--json", "--user", "ada").objects] == ["ada"] * 2
    page.post("log/erase", {"name": "ada"})
    assert ("ada" in cli("log").out, ada(cli)["user"]) == (False, "ada")


def test_one_clients_guesses_do_not_shut_the_owner_out(page):
    stranger = Visitor(page.shared, "192.0.2.1")
    assert [stranger.log_in("wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert Visitor(page.shared, "192.0.2.2").log_in().status_code == 303


def test_guesses_from_many_addresses_pause_all_but_known_clients(page, monkeypatch):
    monkeypatch.setattr("fpedge.web.sessions.is_password", lambda _, typed: typed != "wrong")
    guesses = [Visitor(page.shared, f"192.0.2.{n}").log_in("wrong").status_code for n in range(51)]
    assert (guesses, page.log_in().status_code) == ([403] * 50 + [429], 303)
