"""People, groups, schedules, holidays, PINs, the door's mode and the log, from a program."""

from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

import fpedge
from fakes.doors import eventually, running_door
from fakes.sites import Member
from fpedge import testing

PIN = "402918"
RELAY = '[relay]\ngpio = 17\nactive = "high"\n'


def test_people_are_as_the_command_lists_them(store, cli):
    store.schedules.set("days", "mon-fri 08:00-18:00")
    store.groups.set("Staff", every_door=True, schedule="days")
    until = datetime(2999, 1, 1, 12, tzinfo=UTC)
    zoe = store.people.add(" Zoë ", id="007", groups="staff", until=until, pin=PIN)
    assert (zoe.name, zoe.groups, zoe.until, zoe.has_pin) == ("Zoë", ("staff",), until, True)
    assert store.people["id:7"] == zoe == store.people.search("zoe", has_finger=False)[0]
    assert store.people.change("zoë", suspended=True).until == until
    listed = [(row["user"], row["id"], row["disabled"]) for row in cli("people", "--json").objects]
    assert listed == [(one.name, one.id, one.suspended) for one in store.people]
    assert store.people.change("Zoë", until=None, groups=[]).groups == ()
    assert store.people.delete_finger("ada", "right index").fingers == ()
    store.people.rename("ada", "Ada L")
    store.people.delete("Zoë")
    assert [one.name for one in store.people] == ["Ada L"]
    assert len(store.people) == 1
    with pytest.raises(fpedge.NotFoundError):
        store.people["ada"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"untill": "2020-01-01"}, "no setting 'untill'"),
        ({"suspended": None}, "True or False"),
        ({"suspended": "no"}, "True or False"),
        ({"until": ""}, "not a date"),
        ({"until": 1700000000}, "until: the type int"),
        ({"schedule": ""}, "schedule: "),
        ({"groups": None}, "list of str"),
        ({"groups": ["staf"]}, "no group staf"),
        ({"roles": {"right-index": "dures"}}, "not a role"),
        ({"pin": 402918}, "Pass a str"),
        ({"pin": "123456"}, "guesser"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(settings, cause):
    with testing.temporary_store() as store:
        before = store.people.add("ada", until="2020-01-01", suspended=True)
        with pytest.raises(fpedge.InputError, match=cause):
            store.people.change("ada", **settings)
        assert store.people["ada"] == before


def test_groups_schedules_and_holidays_decide(store, touch, clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    clock("2099-01-05T10:00")  # a Monday
    store.schedules.set("days", "mon-fri 08:00-18:00")
    with pytest.raises(fpedge.InputError, match="every_door"):
        store.groups.set("staff", doors=[])
    store.groups.set("staff", doors=["main"], schedule="days")
    store.people.change("ada", groups=["staff"])
    assert store.verify(touch(0))
    holiday = store.holidays.add(date(2099, 1, 4), "2099-01-06", name="Closed")
    assert (list(store.holidays), bool(store.verify(touch(0)))) == ([holiday], False)
    store.holidays.delete(holiday.first, holiday.last)
    assert "ada" in " ".join(store.schedules.set("days", "sat 08:00-18:00"))
    assert not store.verify(touch(0))
    assert list(store.groups) == [fpedge.Group("staff", ("main",), "days")]
    store.people.change("ada", remove_groups="staff")
    store.groups.delete("staff"), store.schedules.delete("days")
    assert [*store.groups, *store.schedules, *store.holidays] == []


def test_without_a_pin_that_is_needed_the_answer_is_false(store, touch, monkeypatch):
    store.people.change("ada", pin=PIN)
    store.door.ask_for_pin(True)
    without, wrong, right = (store.verify(touch(0), pin=pin) for pin in (None, "402919", PIN))
    assert (bool(without), without.needs_pin, without.user) == (False, True, None)
    assert (bool(wrong), wrong.outcome, right.user) == (False, "wrong_pin", "ada")
    with testing.simulated_reader([touch(1), *(touch(0) for _ in range(3))]) as reader:
        assert store.verify_touch(reader, pin=pytest.fail).outcome == "unknown"
        assert store.verify_touch(reader, pin=lambda: PIN)
        assert store.verify_touch(reader).needs_pin
        monkeypatch.setattr("fpedge.api.verifying.LONGEST_SECONDS", 0)
        assert not store.verify_touch(reader, pin=lambda: PIN)
    for user in ("ada", None) * 3:
        store.verify(touch(0), user=user, pin="402919")
    assert "Wait" in store.verify(touch(0), pin=PIN).hint


def test_it_runs_the_door_and_a_lockdown_refuses(store, touch):
    with pytest.raises(fpedge.FpedgeError, match="no service"):
        store.door.open()
    relays = RELAY + 'may_hold = true\n[[output]]\nname = "garage"\ngpio = 22\nactive = "high"'
    with running_door(relays) as door:
        store.people.change("ada", outputs={"right-index": "garage"})
        assert [bool(store.verify(touch(0), output=o)) for o in ("main", "Garage")] == [False, True]
        store.door.open(output="garage")
        eventually(lambda: any(entry.output == "garage" for entry in door.entries))
        assert store.door.hold(timedelta(minutes=1)).mode == "held"
        eventually(lambda: door.service.controller.mode == "held")
        assert store.door.lockdown().mode == store.door.status().mode == "lockdown"
        assert not store.verify(touch(0), output="garage")
        for refused in (store.door.open, lambda: store.door.hold(5)):
            with pytest.raises(fpedge.RefusedError):
                refused()
        assert store.door.normal().mode == "normal"
        assert store.verify(touch(0), output="garage")


def test_a_hold_obeys_the_settings_when_no_service_runs():
    Path("door.toml").write_text(RELAY)
    with fpedge.open_store(create=True, config="door.toml") as store:
        with pytest.raises(fpedge.RefusedError, match="may_hold"):
            store.door.hold(60)


def test_an_output_that_the_door_lacks_is_an_error(store, touch):
    for verify in (partial(store.verify, touch(0)), partial(store.verify_touch, "sim:r307")):
        with pytest.raises(fpedge.InputError, match="no output garge"):
            verify(output="garge")
    Path("door.toml").write_text(RELAY + '[[output]]\nname = "garage"\ngpio = 22\nactive = "high"')
    with fpedge.open_store(config="door.toml") as before_any_service:
        assert before_any_service.verify(touch(0), output="Garage")


def test_a_slip_in_a_call_is_refused_before_anything_happens(store):
    with pytest.raises(fpedge.InputError, match="a function"):
        store.verify_touch("sim:r307", early=None)
    with pytest.raises(fpedge.InputError, match="not a usable time"):
        store.door.hold(True)
    assert store.door.status().mode == "normal"


def test_a_schedule_holds_the_door_once_someone_has_come_or_unattended(clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    clock("2099-01-05T10:00")  # a Monday
    with testing.temporary_store() as store:
        store.schedules.set("shop", "mon-fri 09:00-18:00")
        with pytest.raises(fpedge.InputError, match="no schedule shpo"):
            store.door.hold_on_schedule("shpo")
        assert store.door.hold_on_schedule("shop").mode == "normal"
        held = store.door.hold_on_schedule("shop", unattended=True)
        assert (held.mode, held.until) == ("held", datetime(2099, 1, 5, 18, tzinfo=UTC))
        assert store.door.hold_on_schedule(None).mode == "normal"


def test_the_log_has_the_latest_entries_and_an_erasure_takes_them_too(store, touch):
    store.people.change("ada", roles={"right-index": "duress"})
    store.verify(touch(0))
    assert [alarm.user for alarm in store.door.alarms()] == ["ada"]
    assert (len(store.door.clear_alarms()), store.door.alarms()) == (1, [])
    entries = store.log.search("ada", since=date.today() - timedelta(1))
    first = store.log.page("ada", size=2)
    rest = store.log.page("ada", before=first.cursor)
    assert (first.events + rest.events, first.more, rest.more) == (entries[::-1], True, False)
    with pytest.raises(fpedge.InputError, match="no event 'verifed'"):
        store.log.search(events=["verifed"])
    store.verify(touch(0))
    store.people.delete("ada")
    assert store.people.erase("ada") > len(entries)
    assert not any(entry.user for entry in store.log.search())


def test_a_change_reaches_the_site_or_says_that_it_has_not(broker, cli, monkeypatch):
    monkeypatch.setattr("fpedge.sync.operations.QUIET", 1.0)
    cli("--store", "desk", "site", "create", "--broker", f"mqtt://127.0.0.1:{broker.port}")
    front = Member("desk").admit(Member("front")).serve()
    try:
        with fpedge.open_store("desk") as desk:
            eventually(lambda: "in step" in cli("--store", "desk", "site").out)
            desk.people.add("ada")
            eventually(lambda: front.person("ada"))
            broker.stop()
            assert desk.people.change("ada", suspended=True).suspended
            assert "has not reached the doors" in desk.site_problem
            broker.start()
            eventually(lambda: desk.sync() is None)
            assert front.person("ada").suspensions
    finally:
        front.stop()
