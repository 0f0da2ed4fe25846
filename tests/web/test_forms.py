"""The owner's forms change what was edited, and nothing else."""

import pytest


@pytest.fixture(autouse=True)
def with_ada(cli, finger):
    cli("enroll", "ada", finger(0)[0])


def form_of_ada(page):
    return page.form("person?name=ada", "/owner/person")


def ada(cli):
    return cli("people", "--json").objects[0]


def test_the_owner_sets_groups_and_finds_a_name(cli, page):
    cli("group", "Staff", "--every-door")
    for ticked, kept in ((["Staff"], ["staff"]), ([], []), (["Everywhere"], ["everywhere"])):
        page.post("person", form_of_ada(page) | {"groups": ["none", *ticked]})
        assert ada(cli)["groups"] == kept
    assert "Saved. ada may enter at every door" in page.get("people")
    assert "Nobody matches" in page.get("people?find=nobody+here")


def test_a_stale_form_undoes_nothing(cli, page):
    stale = form_of_ada(page)
    page.post("person", form_of_ada(page) | {"disabled": "on", "right-index": "duress"})
    assert "was changed since" in page.post("person", stale).text
    assert (
        page.post("person", stale | {"until": "2999-01-01", "until_time": "12:00"}).status_code
        == 303
    )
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
    assert cli("schedule", "--json").objects[0]["hours"] == "mon"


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


def test_an_end_in_the_past_is_pointed_out_and_a_day_needs_no_time(cli, page):
    said = page.said("person", form_of_ada(page) | {"until": "2020-02-02"})
    assert "That end is in the past" in said
    assert "lasted until 2020-02-02." in said
    assert "nothing has changed" in page.said("person", form_of_ada(page))


def test_a_pin_is_never_echoed_nor_kept_for_later(cli, page, monkeypatch):
    form = page.form("person?name=ada", "/owner/person/pin") | {"pin": "804716", "again": "804716"}
    assert "differ" in page.said("person/pin", form | {"again": "804717"})
    with monkeypatch.context() as patch:
        patch.setattr("fpedge.web.sessions.IDLE_SECONDS", 0)
        page.post("person/pin", form)
    assert (page.log_in().location, ada(cli)["has_pin"]) == ("/owner/", False)
    assert "was not saved" in page.get()

    shown = page.logged_in().post("person/pin", form | {"token": page.token}, follow_redirects=True)
    kept = page.shared.service.location.read(lambda store: store.require_person("ada").pin)
    assert kept
    assert not any(secret in shown.text for secret in ("804716", kept))
    assert "needs a PIN and an id" in page.submit("person?name=ada", "person/pin/entry")
    page.post("person", form_of_ada(page) | {"member_id": "17"})
    assert "may type their number, 17" in page.submit("person?name=ada", "person/pin/entry")
    page.submit("person/pin/delete?name=ada", "person/pin/delete")
    assert (ada(cli)["has_pin"], ada(cli)["pin_entry"]) == (False, False)


def test_advice_for_the_command_line_does_not_reach_the_page(page):
    form = {"person": "ada", "finger": "right-index", "consent": "on"}
    assert "Choose another finger, or tick Replace." in page.said("enrol", form)
    said = page.said("person", form_of_ada(page) | {"schedule": "gone"})
    assert ("There is no schedule gone." in said, "fpedge" in said) == (True, False)
