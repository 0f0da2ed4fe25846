"""Holds and lockdowns as commands give them, with no service."""

from dataclasses import replace
from pathlib import Path

import pytest

from fakes.doors import damage, sql, usual_location
from fpedge.admin import door, enrolment, groups, holidays, people
from fpedge.admin.changes import Changes
from fpedge.errors import ForbiddenError

pytestmark = pytest.mark.usefixtures("workshop")


@pytest.fixture
def mode(cli):
    return lambda: cli("door", "--json").objects[0]["mode"]


@pytest.fixture
def enters(cli, finger):
    return lambda number: cli("verify", "--no-learn", finger(number)[4]).status == 0


def test_a_lockdown_admits_only_its_group_and_beats_a_hold(cli, mode, enters):
    assert "no service is running" in cli("door", "hold", "--for", "10m").err
    assert cli("door", "--json").objects[0]["until"] == "2027-01-04T10:10:00+00:00"
    assert (cli("door", "lockdown").status, mode()) == (0, "lockdown")
    assert (enters(0), enters(1)) == (False, False)
    assert "This widens the access of 1" in cli("group", "staff", "--lockdown").out
    assert (enters(0), enters(1)) == (True, False)
    assert cli("door", "hold", "--for", "10m").status == 4
    assert (cli("door", "normal").status, mode(), enters(1)) == (0, "normal", True)


@pytest.mark.parametrize("length", ["10", "-5m", "0s", "25h", "1d", "ten minutes", "5m5", "nanm"])
def test_a_hold_needs_an_end(cli, mode, length):
    assert cli("door", "hold", f"--for={length}").status in (2, 4)
    assert cli("door", "hold").status == 2
    assert mode() == "normal"


def test_a_hold_ends_by_trusted_time_and_needs_that_after_a_reboot(cli, clock, mode):
    cli("door", "hold", "--for", "1h30m")
    clock("2027-01-04T10:05", synchronised=False, reboot=True)
    assert mode() == "normal"
    clock("2027-01-04T11:29", reboot=True)
    assert mode() == "held"
    clock("2027-01-04T11:30", reboot=True)
    assert mode() == "normal"
    clock("2027-01-03T11:00", reboot=True)
    assert mode() == "normal"


def test_a_relay_is_held_only_if_it_is_declared_fit(cli, mode):
    Path("door.toml").write_text(relay := '[relay]\ngpio = 23\nactive = "high"\n')
    for order in (["--for", "1m"], ["--schedule", "days"]):
        refused = cli("door", "hold", *order, "--config", "door.toml")
        assert (refused.status, "may_hold" in refused.err, mode()) == (4, True, "normal")
    Path("door.toml").write_text(relay + "may_hold = true")
    assert (
        cli("door", "hold", "--for", "1m", "--output", "garage", "--config", "door.toml").status
        == 4
    )
    assert cli("door", "hold", "--for", "1m", "--config", "door.toml").status == 0


def test_a_scheduled_hold_keeps_to_its_hours(cli, clock, mode):
    def modes(*moments):
        return [clock(f"2027-01-{moment}") or mode() for moment in moments]

    cli("door", "hold", "--schedule", "days")
    assert mode() == "normal"  # nobody has come
    cli("door", "hold", "--schedule", "days", "--unattended")
    cli("holiday", "add", "2027-01-06")
    assert modes("04T17:59", "04T18:00", "06T10:00", "07T10:00") == [
        "held",
        *["normal"] * 2,
        "held",
    ]
    cli("door", "normal")
    assert modes("07T10:00", "07T17:59", "08T08:00") == ["normal", "normal", "held"]
    clock("2027-01-08T09:00", synchronised=False, reboot=True)
    assert mode() == "normal"

    assert "never end" in cli("schedule", "days", "daily").err
    cli("schedule", "always", "daily")
    assert cli("door", "hold", "--schedule", "always").status == 4
    cli("door", "hold", "--schedule", "nights")
    cli("group", "night", "--any-hour")
    assert "holds the door open" in cli("schedule", "nights", "--delete").err


def test_a_restore_changes_no_mode(cli, mode, backup):
    cli("door", "hold", "--for", "1h")
    backup()
    cli("door", "lockdown"), cli("door", "pin", "on")
    cli("restore", "backup", "--replace")
    assert (mode(), cli("door", "--json").objects[0]["pin"]) == ("lockdown", True)
    cli("--store", "blank", "restore", "backup")
    assert cli("--store", "blank", "door", "--json").objects[0]["mode"] == "normal"

    backup()
    cli("--store", "other", "restore", "backup")
    assert cli("--store", "other", "door", "--json").objects[0]["mode"] == "lockdown"

    cli("door", "normal"), cli("schedule", "days", "sat 08:00-09:00")
    cli("door", "hold", "--schedule", "days", "--unattended")
    assert "holds it no more" in cli("restore", "backup", "--replace").out
    assert mode() == "normal"


@pytest.mark.parametrize("whole_list", [False, True])
@pytest.mark.parametrize(("kind", "order"), [("lockdown", ["lockdown"]), ("pin", ["pin", "on"])])
def test_damage_ends_no_lockdown_and_no_pin(cli, enters, kind, order, whole_list):
    cli("door", *order)
    location = usual_location()
    if whole_list:
        row = location.read(lambda store: store._header.indexes[kind])
        sql(location.folder, "UPDATE sealed SET value = '' WHERE id = ?", row)
    else:
        damage(location, kind)
    assert not enters(1)
    assert (cli("delete", "--damaged").status, enters(1)) == (0, False)
    cli("door", "normal"), cli("door", "pin", "off")
    assert enters(1)


def test_a_misspelt_store_is_not_locked_down_in_its_place(cli):
    assert cli("--store", "mispelt", "door", "lockdown").status == 4
    assert cli("door", "open").status == 4
    assert not Path("mispelt").exists()


def test_whoever_only_looks_after_people_cannot_run_the_door(cli):
    cli("group", "night", "--lockdown"), cli("door", "hold", "--schedule", "days")
    location = replace(usual_location(), may_run_door=False)
    for change in (
        lambda: door.hold(location, 60),
        lambda: door.lock_down(location),
        lambda: door.return_to_normal(location),
        lambda: door.ask_for_pin(location, False),
        lambda: groups.set_schedule(location, "days", "daily 01:00-23:00"),
        lambda: groups.set_schedule(location, "nights", "daily 01:00-23:00"),
        lambda: groups.set_group(location, "staff", lockdown=True),
        lambda: groups.set_group(location, "night", schedule=None),
        lambda: holidays.add_holidays(location, [holidays.parse_holiday("2027-05-01")]),
        lambda: people.change_person(location, "ben", Changes(add_groups=("night",))),
    ):
        with pytest.raises(ForbiddenError):
            change()
    assert people.change_person(location, "ben", Changes(groups=("staff",))).person.groups


def test_nor_can_they_widen_the_access_of_someone_who_passes_a_lockdown(cli):
    cli("group", "wardens", "--every-door", "--lockdown"), cli("schedule", "own", "sat")
    limits = "--groups wardens --until 2027-06-01 --schedule own --signal right-index"
    cli("people", "set", "ben", *limits.split())
    location = replace(usual_location(), may_run_door=False)
    for change in (
        lambda: people.change_person(location, "ben", Changes(end=None)),
        lambda: people.change_person(location, "ben", Changes(schedule=None)),
        lambda: people.change_person(location, "ben", Changes(roles={"right-index": "open"})),
        lambda: groups.set_schedule(location, "own", "daily"),
        lambda: enrolment.checked(location, enrolment.Request("ben", "left-ring")),
    ):
        with pytest.raises(ForbiddenError):
            change()
    people.change_person(location, "ben", Changes(suspended=True, add_groups=("staff",)))
    for changes in (Changes(suspended=False), Changes(end=None)):
        with pytest.raises(ForbiddenError):
            people.change_person(location, "ben", changes)
    assert not people.delete_finger(location, "ben", "right-index").fingers
