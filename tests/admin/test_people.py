"""People: before their first finger, after their last, and under another name."""

from pathlib import Path

import pytest

from fakes.doors import damage, usual_location


def people(cli):
    return {row["user"]: row for row in cli("people", "--json").objects}


def test_a_person_is_added_before_any_finger(cli, finger):
    limits = "--id", "007", "--from", "2020-01-01", "--until", "2999-01-01"
    assert cli("people", "add", "Ada", *limits).out == (
        "Ada may enter at every door at any hour, from 2020-01-01, until 2999-01-01. "
        "They have no finger enrolled.\n"
    )
    added = people(cli)["Ada"]
    assert (added["id"], added["fingers"], added["last_seen"]) == ("007", [], None)
    assert cli("enroll", "id:7", *finger(0)[:3]).status == cli("verify", finger(0)[4]).status == 0
    seen = cli("log", "--json").objects[-1]["time"]
    assert people(cli)["Ada"] == added | {"fingers": ["right-index"], "last_seen": seen}


def test_last_seen_outlasts_the_log(cli, finger, clock):
    clock("2027-01-04T10:00")
    cli("enroll", "ada", *finger(0)[:3])
    cli("verify", finger(0)[4])
    clock("2028-01-04T10:00")
    cli("people", "add", "gus")
    assert len(cli("log", "--json").objects) == 1
    assert people(cli)["ada"]["last_seen"] == "2027-01-04T10:00:00+00:00"


def test_limits_outlive_the_last_finger(cli, finger):
    cli("enroll", "ada", *finger(0)[:3], "--role", "duress")
    cli("people", "set", "ada", "--suspend")
    assert "they are suspended" in cli("delete", "ada", "-f", "right-index").out
    assert "they are suspended" in cli("enroll", "ada", *finger(0)[:3]).out
    assert (cli("verify", finger(0)[4]).status, people(cli)["ada"]["roles"]) == (1, {})


def test_fingers_limits_and_the_log_follow_a_rename(cli, finger):
    cli("enroll", "ada", *finger(0)[:3], "--until", "2999-01-01")
    before = people(cli)["ada"]
    for old, new in (("ada", "Ada"), ("ADA", "Ada King")):
        assert cli("people", "rename", old, new).status == 0
        assert people(cli) == {new: before | {"user": new}}
    cli("people", "add", "ada")
    assert cli("verify", "--json", finger(0)[4]).objects[0]["user"] == "Ada King"
    events = [row["event"] for row in cli("log", "--json", "--user", "ada king").objects]
    assert events == ["enrolled", "access", "renamed", "renamed", "verified"]
    assert "already a Ada King" in cli("people", "rename", "ada", "ada king").err
    cli("people", "erase", "Ada King")
    assert [row["user"] for row in cli("log", "--json").objects if row["user"]] == ["ada"]


def test_namesakes_need_ids_and_are_then_named_by_them(cli):
    cli("people", "add", "Kim", "--id", 1)
    assert "already a Kim" in cli("people", "add", "kim").err
    assert "Kim has the id 01" in cli("people", "add", "Lee", "--id", "01").err
    assert cli("people", "add", "Kim", "--id", 2).status == 0
    assert "id:1 (Kim)" in cli("delete", "kim").err
    assert cli("delete", "id:2").status == 0
    assert people(cli)["Kim"]["id"] == "1"


@pytest.mark.parametrize(("name", "typed"), [("Ayd\u0131n", "AYDIN"), ("\u0130pek", "ipek")])
def test_turkish_capitals_make_no_second_person(cli, finger, name, typed):
    cli("enroll", name, finger(0)[0])
    cli("enroll", typed, "-f", "left-ring", finger(1)[0])
    assert list(people(cli)) == [name]
    assert cli("delete", typed).status == 0
    assert cli("verify", finger(0)[0]).status == 1


def test_once_there_is_a_group_nobody_starts_everywhere_unasked(cli, finger):
    cli("group", "staff", "--every-door")
    refused = cli("enroll", "ada", finger(0)[0])
    assert (refused.status, "--groups" in refused.err, people(cli)) == (4, True, {})
    assert "in no group" in cli("people", "add", "ada").out
    assert cli("enroll", "ada", finger(0)[0]).status == 0
    Path("roster.csv").write_text("name\ngus")
    cli("people", "import", "roster.csv")
    assert [row["groups"] for row in people(cli).values()] == [[], []]


def test_groups_are_added_and_removed_one_by_one(cli):
    for name in "abc":
        cli("group", name, "--every-door")
    cli("people", "add", "ada", "--groups", "a,b")
    cli("people", "set", "ada", "--add-group", "C", "--remove-group", "a")
    for misspelt in (["--remove-group", "bb"], ["--add-group", "d"]):
        assert "there is no group" in cli("people", "set", "ada", *misspelt).err
    assert people(cli)["ada"]["groups"] == ["b", "c"]


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "log",
        "people",
        "group",
        "schedule",
        "rotate",
        "backup file",
        "delete ada",
        "delete --damaged",
        "people erase ada",
        "people set ada --suspend",
        "verify touch.png",
    ],
)
def test_a_mistyped_store_is_an_error(cli, command):
    outcome = cli(*command.split(), "--store", "stoer")
    assert (outcome.status, "no store there" in outcome.err) == (4, True)
    assert not Path("stoer").exists()


@pytest.mark.parametrize("command", ["people add ada", "schedule a daily", "group a --every-door"])
def test_commands_that_add_something_make_the_store(cli, command):
    assert cli(*command.split(), "--store", "new").status == 0
    assert len(cli("log", "--json", "--store", "new").objects) == 1


def test_an_absent_default_store_is_empty_and_stays_absent(cli, home):
    for command in ("list", "log", "people", "group", "people erase ada", "delete --damaged"):
        assert cli(*command.split()).status == 0
    assert not list(home.iterdir())


def test_a_trace_is_printed_only_on_request(cli, monkeypatch):
    assert not cli("people", "add", "ada").err
    monkeypatch.setenv("FPEDGE_DEBUG", "1")
    assert "fpedge.store.location: committed" in cli("people", "add", "gus").err


def test_someone_whose_entry_is_lost_comes_back_suspended(cli, finger):
    cli("enroll", "ada", *finger(0)[:3])
    damage(usual_location(), "person")
    assert cli("delete", "--damaged").status == 0
    assert [row["disabled"] for row in people(cli).values()] == [True]
    assert cli("verify", finger(0)[4]).status == 1
