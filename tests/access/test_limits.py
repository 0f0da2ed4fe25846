"""Schedules, guests, roles and the clock, through `verify`."""

from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes.doors import damage, usual_location
from fpedge.access.dates import parse_end
from fpedge.access.schedule import DAYS, covers, parse_schedule
from fpedge.errors import InputError
from fpedge.store.settings import TRUST_CLOCK


@pytest.fixture
def attempt(cli, finger, clock):
    cli("enroll", "Ann", *finger(0)[:4])

    def at(moment=None, **how):
        if moment:
            clock(moment, **how)
        (row,) = cli("verify", "--json", finger(0)[4]).objects
        return row["result"] == "match" or row["hint"].removeprefix("Access is denied: ")

    return at


@pytest.mark.parametrize(
    ("utc", "allowed"),
    [
        ("2027-03-26T06:59", False),  # Berlin is one hour ahead,
        ("2027-03-26T07:00", True),
        ("2027-03-26T16:59", True),
        ("2027-03-29T06:00", True),  # and now two
        ("2027-03-29T16:00", False),
        ("2027-03-28T00:59", True),  # the short night: 01:59, and then 03:00
        ("2027-03-28T01:00", False),
        ("2027-10-31T00:15", True),  # the long night has 02:15 twice
        ("2027-10-31T01:15", True),
        ("2027-10-31T01:30", False),
    ],
)
def test_a_schedule_follows_the_wall_clock(cli, attempt, monkeypatch, utc, allowed):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    cli("schedule", "Staff", "Mon\u2013Fri 8-18; sat 22:00-02:30")
    cli("people", "set", "ann", "--schedule", "staff")
    assert attempt(utc) == (allowed or "outside the schedule.")


def test_a_guest_expires_at_the_end_of_the_local_day(cli, attempt, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    cli("people", "set", "ann", "--until", "2027-07-01")
    assert [attempt(f"2027-07-02T{t}") for t in ("03:59", "04:00")] == [True, "expired."]
    cli("people", "set", "ann", "--no-end")
    assert attempt() is True


def test_without_trusted_time_only_hour_limited_people_are_refused(cli, attempt):
    cli("people", "set", "ann", "--until", "2027-06-01")
    assert attempt("2027-05-01T12:00") is True
    assert attempt("2037-01-01T00:00", synchronised=False, reboot=True) is True
    assert "not synchronised" in cli("doctor").out
    cli("schedule", "all", "daily 00:00-23:59")
    cli("people", "set", "ann", "--schedule", "all")
    assert attempt() == "the time is unknown."
    assert attempt("2027-05-02T12:00") is True
    assert attempt("2027-05-02T12:00", synchronised=False) is True  # the same boot


def test_a_power_cut_does_not_bring_an_expired_guest_back(cli, attempt):
    cli("people", "set", "ann", "--until", "2027-06-01")
    assert attempt("2027-06-05T12:00") == "expired."
    assert attempt("1970-01-02T00:00", synchronised=False, reboot=True) == "expired."


def test_limits_outlast_a_new_enrolment_and_go_with_the_person(cli, attempt, finger):
    cli("people", "set", "ann", "--disable")
    cli("enroll", "ann", "--replace", *finger(0)[:4])
    assert (attempt(), cli("verify", finger(0)[4]).status) == ("suspended.", 1)
    cli("delete", "ann")
    cli("enroll", "ann", *finger(0)[:4])
    assert attempt() is True


def test_a_guest_is_limited_from_the_moment_of_enrolment(cli, finger):
    assert cli("enroll", "gus", "--schedule", "absent", finger(0)[0]).status == 4
    assert cli("list", "--json").objects == []
    cli("enroll", "gus", "--until", "2020-01-01", finger(0)[0])
    assert cli("verify", finger(0)[0]).status == 1


def test_duress_looks_like_any_match_and_a_signal_opens_nothing(cli, attempt, finger):
    plain = cli("verify", "--no-learn", finger(0)[3]).out
    cli("people", "set", "ann", "--duress", "right-index")
    assert cli("verify", "--no-learn", finger(0)[3]).out == plain
    cli("people", "set", "ann", "--signal", "right-index")
    assert attempt() == "This finger only raises an event."
    events = [row["event"] for row in cli("log", "--json", "-n", 4).objects]
    assert events == ["verified", "duress", "access", "signal"]


def test_limits_that_were_tampered_away_let_nobody_in(cli, attempt, finger):
    cli("people", "set", "ann", "--until", "2020-01-01")
    damage(usual_location(), "person")
    assert cli("verify", finger(0)[4]).status == 4
    cli("delete", "--damaged")
    assert attempt() == "suspended."


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["people", "set", "ann"], 2),
        (["people", "set", "ann", "--until", "03/04/2027"], 2),
        (["people", "set", "ann", "--until", "2027-01-01", "--no-end"], 2),
        (["people", "set", "eve", "--disable"], 4),
        (["people", "set", "ann", "--duress", "left-ring"], 4),
        (["schedule", "x"], 2),
        (["schedule", "x", "mon 9-5"], 4),
        (["schedule", "x", "mon 25:00-26:00"], 4),
        (["schedule", "x", "08:00-18:00"], 4),
        (["schedule", "used", "--delete"], 4),
    ],
)
def test_mistakes_change_nothing(cli, attempt, arguments, status):
    cli("schedule", "used", "daily")
    cli("people", "set", "ann", "--schedule", "used")
    before = cli("log").out
    assert (cli(*arguments).status, cli("log").out) == (status, before)


@given(st.integers(0, 6), st.integers(0, 1439), st.integers(1, 1439), st.integers(0, 10079))
def test_a_window_covers_its_minutes_and_no_others(day, start, length, minute):
    end = (start + length) % 1440
    text = f"{DAYS[day][:3]} {start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"
    moment = datetime(2027, 1, 4 + minute // 1440, minute // 60 % 24, minute % 60)
    minutes = {(day * 1440 + start + n) % 10080 for n in range(length)}
    assert covers(text, (), moment) == (minute in minutes)


@given(st.lists(st.sampled_from([*"-:,; 0123459T+\u0663", "mon", "fri", "daily", "2027-", "x"])))
def test_any_text_is_read_or_refused(parts):
    with suppress(InputError):
        assert all(0 < window.length <= 1440 for window in parse_schedule("".join(parts)))
    with suppress(InputError):
        assert parse_end("".join(parts)).tzinfo


@pytest.mark.parametrize(
    ("zone", "typed", "utc"),
    [
        ("America/Santiago", "2027-09-04", "2027-09-05T04:00"),
        ("Europe/Berlin", "2027-03-28 02:30", "2027-03-28T01:30"),
        ("Europe/Berlin", "2027-10-31 02:30", "2027-10-31T00:30"),
    ],
)
def test_an_end_is_never_before_the_time_given(cli, attempt, monkeypatch, zone, typed, utc):
    monkeypatch.setenv("TZ", zone)
    (row,) = cli("people", "set", "ann", "--until", typed, "--json").objects
    assert row["until"] == f"{utc}:00+00:00"


def test_what_was_understood_is_said(cli, attempt):
    assert "09:00 to 05:00 next day" in cli("schedule", "office", "mon-fri 09:00-05:00").out
    assert "until 2999-03-31." in cli("people", "set", "ann", "--until", "2999-03-31").out
    assert "until 2999-03-31 " in cli("people").out
    assert cli("people", "set", "ann", "--until", "0027-03-31").status == 2


def test_access_begins_with_its_first_day(cli, attempt, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    cli("people", "set", "ann", "--from", "2027-07-02")
    assert [attempt(f"2027-07-01T{t}") for t in ("14:59", "15:00")] == ["not yet started.", True]


def test_a_battery_clock_that_leaps_is_not_believed_until_it_is_reset(cli, attempt, clock):
    with usual_location().open(write=True) as store:
        store.set_setting(TRUST_CLOCK, True)
    cli("people", "set", "ann", "--until", "2027-06-01")
    assert attempt("2027-02-01T12:00") is True
    logged = len(cli("log", "--json").objects)
    assert attempt("2037-02-01T12:00", synchronised=False, reboot=True) == "expired."
    assert "--reset-clock" in cli("doctor").out
    assert attempt("2027-02-02T12:00", synchronised=False, reboot=True) is True
    assert len(cli("log", "--json").objects) == logged + 2
    clock("2027-05-01T12:00", synchronised=False, reboot=True)  # it was switched off that long
    assert [cli("doctor", *more).status for more in ([], ["--reset-clock"])] == [4, 0]
