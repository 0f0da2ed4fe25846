"""PINs: setting one, typing it at the door, and guessing it."""

import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes.doors import Hands, eventually, held_bytes, running_door, usual_location
from fpedge.access.pins import OF_A_DOOR, OF_A_PERSON
from fpedge.door.attempts import Attempt
from fpedge.door.keypad import Keypad
from fpedge.door.pin_check import Guesses
from fpedge.store.clock import Tick

ANN, STRANGER = 1, 3
PIN, BENS, WRONG = "493817", "70215948", "493818"
SETTINGS = '[relay]\ngpio = 23\nactive = "high"\nseconds = 0.1\n[keypad]\ndisplay = true\n'


@pytest.fixture
def typing(cli, monkeypatch):
    """typing(line, *arguments) runs a command with that line on its standard input."""

    def run(line, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line.encode())))
        return cli(*arguments)

    return run


@pytest.fixture
def hand(cli, typing, finger, monkeypatch):
    """Ann has a finger and a PIN. Ben has only his number and PIN."""
    monkeypatch.setattr("fpedge.store.engine.keys.LIGHT_COST", 16)
    cli("enroll", "ann", "--id", 7, *finger(ANN)[:4])
    assert typing(f"{PIN}\n", "people", "set", "ann", "--pin").status == 0
    assert typing(BENS, "people", "add", "ben", "--id", "042", "--pin", "--pin-entry").status == 0
    return Hands()


def keys(door, text):
    for key in text:
        door.service.keypad.press(key)
    return door.answer()


def test_a_pin_is_kept_only_as_a_hash_and_never_shown(cli, typing, finger):
    cli("enroll", "ann", *finger(ANN)[:2])
    said = [typing(f"\ufeff{PIN[:3]} {PIN[3:]}\r\n", "people", "set", "ann", "--pin", "--json")]
    assert said[0].objects[0]["has_pin"]
    said += [cli("people", "set", "ann", "--pin", PIN), cli("people", "--json"), cli("log")]
    assert said[1].status == 2
    cli("people", "export", "ann", "-o", "ann.json")
    kept = usual_location().read(lambda store: store.require_person("ann").pin)
    with open("ann.json") as file:
        shown = "".join(one.out + one.err for one in said) + file.read()
    assert PIN not in shown + held_bytes(usual_location()).decode("latin-1")
    assert kept[-16:] not in shown
    cli("door", "pin", "on")
    assert typing(PIN, "verify", "--pin", finger(ANN)[4]).status == 0


@pytest.mark.parametrize(
    "pin", ["", "49381", "49381a", "4" * 6, "123456", "098765", "493493", "1" * 17]
)
def test_a_short_or_obvious_pin_is_refused_without_being_repeated(cli, typing, pin):
    cli("people", "add", "ann")
    refused = typing(pin, "people", "set", "ann", "--pin")
    assert (refused.status, bool(pin) and pin in refused.err) == (4, False)


def test_entry_with_no_finger_is_given_one_by_one(cli, typing, hand):
    cli("people", "add", "cleo", "--id", 9)
    assert "needs a PIN" in cli("people", "set", "cleo", "--pin-entry").err
    cli("people", "set", "ben", "--no-pin")
    typing(BENS, "people", "set", "ben", "--pin")
    assert not any(row["pin_entry"] for row in cli("people", "--json").objects)


@pytest.mark.parametrize(
    "rule",
    [
        ["door pin on"],
        ["group g --every-door --pin", "people set ann --groups g"],
        ["schedule s daily --pin", "people set ann --schedule s"],
    ],
)
def test_verify_exits_0_only_with_the_pin(cli, typing, finger, hand, clock, rule):
    clock("2027-01-04T10:00")
    for command in rule:
        assert cli(*command.split()).status == 0
    touch = "verify", "--no-learn", "--json", finger(ANN)[4]
    (row,) = (without := cli(*touch)).objects
    assert (without.status, row["user"], "PIN" in row["hint"]) == (1, None, True)
    assert [typing(pin, *touch, "--pin").status for pin in (BENS, PIN)] == [1, 0]
    events = [row["event"] for row in cli("log", "--json", "-n", 3).objects]
    assert events == ["denied", "wrong_pin", "verified"]


def test_a_restore_does_not_bring_back_a_pin_that_was_changed(cli, typing, finger, hand, backup):
    cli("door", "pin", "on"), backup()
    typing(WRONG, "people", "set", "ann", "--pin"), cli("people", "set", "ben", "--no-pin-entry")
    cli("restore", "backup", "--replace")
    assert [typing(pin, "verify", "--pin", finger(ANN)[4]).status for pin in (PIN, WRONG)] == [1, 0]
    assert not any(row["pin_entry"] for row in cli("people", "--json").objects)


def test_a_finger_and_then_its_owners_pin(cli, hand, monkeypatch):
    cli("door", "pin", "on")
    with running_door(SETTINGS) as door:
        assert (door.touch(hand(ANN)), keys(door, f"{BENS}#")) == ("pin", "wrong_pin")
        assert keys(door, f"7#{PIN}#") == "wrong_pin"  # her number will not do for her finger
        assert (door.touch(hand(ANN)), door.touch(hand(STRANGER))) == ("pin", "unknown")
        assert keys(door, f"{PIN}#{PIN}#") == "wrong_pin"
        assert door.touch(hand(ANN)) == "pin"
        cli("door", "lockdown")
        assert keys(door, f"{PIN}#") == "denied"
        cli("door", "normal")
        assert door.pin(23).levels == "0"

        assert (door.touch(hand(ANN)), keys(door, f"12*{PIN}#")) == ("pin", "opened")
        assert keys(door, f"42#{BENS}#") == "opened"
        eventually(lambda: "10" in door.pin(23).levels)

        assert door.touch(hand(ANN)) == "pin"
        monkeypatch.setattr("fpedge.door.keypad.IDLE_SECONDS", 0)
        eventually(lambda: door.entries[-1].detail == "a PIN is needed")
    assert PIN not in cli("log").out
    opened = cli("log", "--json", "--event", "opened").objects
    assert [(row["user"], row["finger"]) for row in opened] == [
        ("ann", "right-index"),
        ("ben", None),
    ]


def test_with_no_keypad_the_owner_is_told(cli, hand):
    cli("door", "pin", "on")
    with running_door() as door:
        assert door.touch(hand(ANN)) == "denied"
        assert "[keypad]" in door.problem("PINs")


def test_guessing_is_paused_by_person_and_by_door_across_restarts(cli, typing, hand, monkeypatch):
    cli("door", "pin", "on")
    with running_door(SETTINGS) as door:
        assert [keys(door, f"42#{WRONG}#") for _ in range(5)] == ["wrong_pin"] * 5
    age, passed = Tick.age, [0]
    monkeypatch.setattr(Tick, "age", lambda tick: min(age(tick), 1) + passed[0])
    with running_door(SETTINGS) as door:
        assert keys(door, f"42#{BENS}#") == "wrong_pin"
        typing(BENS, "people", "set", "ben", "--pin")  # which ends his pause
        assert keys(door, f"42#{BENS}#") == "opened"
        for number in range(5):
            keys(door, f"10{number}#{WRONG}#")
        assert keys(door, f"42#{BENS}#") == "wrong_pin"
        assert (door.touch(hand(ANN)), keys(door, f"{PIN}#")) == ("pin", "opened")
        passed[0] = 30
        assert keys(door, f"42#{BENS}#") == "opened"
    assert len(cli("log", "--json", "--event", "wrong_pin").objects) == 10


@pytest.mark.parametrize(
    ("allowance", "first_day", "later"), [(OF_A_PERSON, 34, 24), (OF_A_DOOR, 300, 288)]
)
def test_the_manual_states_how_many_guesses_a_day_allows(allowance, first_day, later, monkeypatch):
    now, guesses, times = 0, Guesses(), []
    monkeypatch.setattr(Tick, "now", lambda: Tick("boot", now))
    while now < 2 * 86400:
        times.append(now)
        guesses = guesses.and_another(allowance)
        now += guesses.seconds_left(allowance)
    in_the_first = sum(time < 86400 for time in times)
    assert (in_the_first, len(times) - in_the_first) == (first_day, later)


@given(st.lists(st.sampled_from([*"12#*x", "finger"]), max_size=40))
def test_any_keys_answer_each_finger_once_and_carry_no_digit_to_the_next(presses):
    answers, fingers, since = [], [], ""

    def after_finger(attempt, pin):
        answers.append(attempt)
        assert pin is None or since.replace("x", "").replace("#", "").endswith(pin)

    keypad = Keypad(after_finger, lambda number, pin: None)
    for key in presses:
        if key == "finger":
            fingers.append(Attempt("pin", None, str(len(fingers))))
            keypad.start_over(fingers[-1])
            since = ""
        else:
            since += key
            keypad.press(key)
    keypad.start_over()
    assert answers == fingers
