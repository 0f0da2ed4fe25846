"""Modes, outputs, the contact and the bell, in a running service with stand-in pins."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fakes.doors import Socket, eventually, running_door, usual_location
from fpedge.door.config import Contact
from fpedge.door.contact import ContactWatch
from fpedge.errors import StoreError
from fpedge.store import Location, Repository

ANN, OTHER, STRANGER = 1, 2, 3
RELAY = '[relay]\ngpio = 23\nactive = "high"\nseconds = 0.2\nmay_hold = true\n'
GARAGE = '[[output]]\nname = "garage"\ngpio = 27\nactive = "high"\nseconds = 0.2\n'


def details(door, kind):
    return [entry.detail for entry in door.entries if entry.event == kind]


def press(door, gpio, until):
    door.pin(gpio).drive_low()
    eventually(until)
    door.pin(gpio).drive_high()


def test_open_hold_lockdown_and_the_exit_button(cli, hand):
    with running_door(RELAY + "[exit_button]\ngpio = 5") as door:
        relay = door.pin(23)
        assert cli("door", "open").status == 0
        eventually(lambda: relay.levels == "010")
        cli("door", "hold", "--for", "1h")
        eventually(lambda: relay.state)
        assert door.touch(hand(ANN)) == "opened"
        time.sleep(0.4)
        assert relay.levels == "0101"  # the pulse's end did not end the hold
        cli("door", "lockdown")
        eventually(lambda: not relay.state)
        assert (door.touch(hand(ANN)), cli("door", "open").status) == ("denied", 4)
        assert relay.levels == "01010"
        press(door, 5, lambda: relay.levels.startswith("010101"))
    with running_door(RELAY) as door:
        assert door.touch(hand(ANN)) == "denied"
        cli("door", "normal"), cli("door", "hold", "--for", "1s")
        eventually(lambda: "normal, since its hold has ended" in details(door, "mode"))
        eventually(lambda: door.pin(23).levels == "010")
    modes = [row["detail"].split()[0] for row in cli("log", "--json", "--event", "mode").objects]
    assert modes[:3] == ["held", "lockdown,", "lockdown,"]


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_hold_outlives_a_restart_only_with_trusted_time(cli, monkeypatch, is_trusted):
    monkeypatch.setattr("fpedge.store.clock.is_synchronised", lambda: is_trusted)
    with running_door(RELAY) as door:
        cli("door", "hold", "--for", "1h")
        eventually(lambda: door.pin(23).state)
    assert not door.pin(23).state
    with running_door(RELAY) as door:
        assert door.pin(23).state == is_trusted
        monkeypatch.setattr("fpedge.store.clock.is_synchronised", lambda: True)
        door.service.controller.turn()
        assert door.pin(23).state == is_trusted
    assert (cli("door", "--json").objects[0]["mode"] == "held") == is_trusted


def test_a_hold_ends_on_any_error(cli, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the card has gone.")

    monkeypatch.setattr("fpedge.door.controller.LEASE_SECONDS", 0.5)
    with running_door(RELAY) as door:
        relay, modes = door.pin(23), door.service.controller.modes
        cli("door", "hold", "--for", "1h")
        for part, name in ((Location, "read"), (door.service.recorder, "flush"), (modes, "update")):
            eventually(lambda: relay.state)
            with monkeypatch.context() as patch:
                patch.setattr(part, name, fail)
                with usual_location().open(write=True) as store:
                    store.note("page")
                door.service.recorder.note("bell", "")
                eventually(lambda: not relay.state)
    with running_door(RELAY.replace("true", "false")) as door:  # the command saw other settings
        with usual_location().open(write=True) as store:
            store.drop("outputs", "door ")
            monkeypatch.setattr(door.service.housekeeping, "_declare_outputs", lambda: None)
        assert cli("door", "hold", "--for", "1h").status == 0
        assert "may_hold" in eventually(lambda: door.problem("mode"))
        assert door.pin(23).levels == "0"


def test_a_lockdown_holds_on_a_disk_that_cannot_be_written(cli, hand, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    with running_door(RELAY) as door:
        cli("door", "hold", "--for", "1h")
        eventually(lambda: door.pin(23).state)
        with monkeypatch.context() as patch:
            patch.setattr(Repository, "commit", fail)
            outcome = cli("door", "lockdown")
            assert (outcome.status, "has locked down all the same" in outcome.err) == (4, True)
            assert (door.touch(hand(ANN)), cli("door", "open").status) == ("denied", 4)
            eventually(lambda: not door.pin(23).state)
        eventually(lambda: cli("door", "--json").objects[0]["mode"] == "lockdown", pause=0.1)
        assert door.pin(23).levels == "010"


def test_a_scheduled_hold_waits_for_someone_who_may_enter(cli, hand, clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    clock("2027-01-04T09:00")
    cli("schedule", "shop", "daily 08:00-18:00")
    with running_door(RELAY) as door:
        cli("door", "hold", "--schedule", "shop"), cli("door", "open")
        assert door.touch(hand(STRANGER)) == "unknown"
        door.service.controller.turn()
        assert door.service.controller.mode == "normal"
        assert door.touch(hand(ANN)) == "opened"
        eventually(lambda: cli("door", "--json").objects[0]["mode"] == "held", pause=0.1)
        assert eventually(lambda: details(door, "mode")) == [
            "held until 2027-01-04 18:00, by the schedule shop"
        ]
        clock("2027-01-05T09:00")
        eventually(lambda: not door.pin(23).state)


def test_a_finger_or_a_reader_chooses_an_output_that_a_group_must_name(cli, finger, hand):
    cli("enroll", "ann", "-f", "left-index", *finger(OTHER)[:4])
    hooks = "".join(
        f'[[command]]\nrun = ["sh", "-c", "echo >> {name}"]\noutput = "{name}"\n'
        for name in ("main", "garage")
    )
    side = Socket("side")
    reader = f'[[reader]]\nname = "side"\nspec = "{side.path}"\noutput = "garage"\n'
    with running_door(RELAY + GARAGE + hooks + reader) as door:
        door.sockets.append(side)
        relay, garage = door.pin(23), door.pin(27)
        assert cli("people", "set", "ann", "--output", "left-index=garrage").status == 4
        assert "opens garage" in cli("people", "set", "ann", "--output", "left-index=Garage").out
        assert door.touch(hand(OTHER)) == "opened"
        eventually(lambda: garage.levels == "010" and Path("garage").exists())
        assert door.touch(hand(ANN), at=1) == "opened"
        eventually(lambda: garage.levels == "01010")
        assert (relay.levels, Path("main").exists()) == ("0", False)

        (
            cli("group", "walkers", "--door", "main"),
            cli("people", "set", "ann", "--groups", "walkers"),
        )
        assert [door.touch(hand(OTHER)), door.touch(hand(ANN), at=1)] == ["denied"] * 2
        assert door.touch(hand(ANN)) == "opened"
        eventually(lambda: relay.levels == "010")
        assert cli("door", "hold", "--for", "1m", "--output", "garage").status == 4
        assert garage.levels == "01010"
    side.unplug()
    cli("group", "walkers", "--door", "garage", "--door", "main")
    assert cli("group", "--json").objects[0]["doors"] == ["garage", "main"]
    # `verify && open-door` must not open the front door for the garage's finger.
    assert cli("verify", finger(OTHER)[4]).status == 1
    assert cli("verify", finger(OTHER)[4], "--output", "garage").status == 0
    opened = cli("log", "--json", "--event", "opened").objects
    assert [row["output"] for row in opened] == ["garage", "garage", None]


def test_a_forced_door_and_one_that_locks_behind_whoever_passed(cli, monkeypatch):
    monkeypatch.setattr("fpedge.door.contact.GRACE_SECONDS", 0.2)
    monkeypatch.setattr("fpedge.door.contact.REBOUND_SECONDS", 0)
    contact = "[contact]\ngpio = 6\nrelock = true\nforced_alarm = true\n"
    with running_door(RELAY.replace("0.2", "30") + contact) as door:
        watch = door.service.controller._contact

        def move(is_ajar):
            door.pin(6).drive("1" if is_ajar else "0")
            eventually(lambda: watch._is_ajar == is_ajar)

        move(False), cli("door", "open"), move(True)
        assert door.pin(23).state
        move(False)
        eventually(lambda: not door.pin(23).state, seconds=10)
        assert not details(door, "forced")
        time.sleep(0.3), move(True)
        eventually(lambda: details(door, "forced"))
    assert "The door was forced" in cli("alarm").out
    assert cli("alarm", "--clear").status == 0
    assert not cli("alarm", "--json").objects[0]["raised"]


def test_what_the_contact_makes_of_spikes_rebounds_and_holds():
    def news(levels, unlocked=(), held=()):
        """An eighth of a second for each level; 1 is ajar."""
        watch = ContactWatch(Contact(gpio=6, held_seconds=2, forced_alarm=True, relock=True))
        found = []
        for tick, level in enumerate(levels):
            if tick in unlocked or tick in held:
                watch.allow(tick / 8, tick in held)
            began = unlocked[0] / 8 if unlocked else float("inf")
            found.append(watch.see(level == "1", began, tick / 8))
        return list(filter(None, found))

    assert news("000111") == ["forced"]
    assert news("0001000") == news("1110000") == []
    assert news("1110001110") == []  # it had not latched
    assert news("0001111000", unlocked=range(2, 5)) == ["passed"]
    assert news("1111111000", unlocked=range(2, 9)) == []  # someone else's door has shut
    assert news("000" + "1" * 40, held=range(35)) == []
    assert news("000" + "1" * 60, held=range(35)) == ["held_open"]


def test_the_bell_and_endless_retries(hand, monkeypatch):
    bell = "[bell]\ngpio = 16\nunknown_finger = true\n[chime]\ngpio = 26\n"
    with running_door(RELAY + bell) as door:
        press(door, 16, lambda: details(door, "bell"))
        assert "1" in door.pin(26).levels
        monkeypatch.setattr("fpedge.door.controller.BELL_SECONDS", 3600)
        door.touch(hand(STRANGER))
        assert len(details(door, "bell")) == 1
        monkeypatch.setattr("fpedge.door.controller.BELL_SECONDS", 0)
        door.touch(hand(STRANGER))
        assert (len(details(door, "bell")), door.pin(23).levels) == (2, "0")
        for count in range(1, 7):
            assert door.touch(np.full((360, 320), 255 - count, np.uint8)) == "retry"
            assert len(details(door, "retries")) == (count >= 4)


def test_falling_scores_are_told_once_and_listed_until_the_finger_is_enrolled_again(
    cli, finger, hand
):
    with running_door() as door:
        seen = []
        door.service.watchers.append(seen.append)
        scores = door.service._scores
        assert door.touch(hand(ANN)) == "opened"
        eventually(lambda: scores._trends and seen)
        for margin in [80] * 7 + [10] * 9:
            scores.see(replace(seen[0].verdict, score=seen[0].verdict.threshold + margin))
        eventually(lambda: cli("people", "--falling", "--json").objects, pause=0.1)
    assert [entry.user for entry in door.entries if entry.event == "falling"] == ["ann"]
    assert "are falling" in cli("doctor").out
    cli("enroll", "ann", "--replace", *finger(ANN)[:4])
    assert cli("people", "--falling", "--json").objects == []


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (GARAGE, "reader[0].output"),
        (RELAY + GARAGE * 2, "output[1].gpio"),
        (RELAY + GARAGE + GARAGE.replace("27", "26"), "output[1].name"),
        (RELAY + GARAGE.replace("garage", "main"), "output[0].name"),
        (RELAY + GARAGE.replace("garage", "a/b"), "output[0].name"),
        (RELAY + GARAGE.replace('active = "high"', ""), "active"),
        (RELAY + '[[reader]]\noutput = "garage"', "reader[0].output"),
        (GARAGE + '[[reader]]\noutput = "garage"\n[exit_button]\ngpio = 5', "exit_button"),
        ('[[command]]\nrun = ["a"]\noutput = "gate"', "command[0].output"),
        (RELAY.replace("may_hold", "mayhold"), "mayhold"),
        (RELAY + "[bell]\ngpio = 23", "bell.gpio"),
        ("[bell]", "bell.gpio"),
        ("[chime]\ngpio = 26", "chime"),
        ("[keypad]", "keypad.device"),
        ("[keypad]\ndisplay = true\n[page]\nenabled = false", "keypad.display"),
        ("[contact]\ngpio = 6\nforced_alarm = true", "contact.forced_alarm"),
        ('[mqtt]\nhost = "a"\nallow_clear = true', "mqtt.allow_clear"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named_by_its_key(cli, text, key):
    Path("bad.toml").write_text(text)
    outcome = cli("serve", "--config", "bad.toml")
    assert (outcome.status, f"`{key}`" in outcome.err) == (4, True)
