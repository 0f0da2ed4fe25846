"""Who came: `log --summary`, `log --follow`, and the CSV."""

import csv
import io
import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime

import pytest

from fakes.doors import usual_location
from fpedge.access.events import Event, Kind
from fpedge.admin.attendance import summarise
from fpedge.store import log

# In UTC. Berlin's clocks go forward at 01:00 on the 28th.
HISTORY = """
27T07:00:00 opened ann front
27T07:30:00 opened ben front
27T07:30:01 opened ann back
27T07:30:02 relocked ben front
27T09:00:00 denied cleo front
27T09:01:00 verified cleo verify
27T09:01:30 opened cleo verify
27T09:02:00 opened - front
27T22:59:59 opened ann back
27T23:00:00 opened ann front
28T10:00:00? opened =ben front
28T21:59:59 opened ann front
28T22:00:00 relocked ann front
"""


def add(*events):
    with usual_location().open(write=True) as store:
        log.append(store, events)


@pytest.fixture
def history(clock, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    clock("2027-03-30T12:00")
    for when, kind, name, where in map(str.split, HISTORY.strip().splitlines()):
        time, user = f"2027-03-{when.rstrip('?')}+00:00", name.strip("-") or None
        add(Event(Kind(kind), time, "?" not in when, user, where=where, person=user))


def rows_of(outcome):
    return list(csv.DictReader(io.StringIO(outcome.out.removeprefix("\ufeff"))))


@pytest.mark.usefixtures("history")
def test_the_summary_has_the_first_and_last_entry_of_each_local_day(cli):
    assert [line.split() for line in cli("log", "--summary").out.splitlines()] == [
        ["DATE", "USER", "FIRST", "LAST", "ENTRIES"],
        ["2027-03-27", "ann", "08:00:00", "23:59:59", "3"],
        ["2027-03-28", "=ben", "12:00:00?", "12:00:00?", "1"],
        ["2027-03-28", "ann", "00:00:00", "00:00:00", "1"],
    ]
    one_day = "--since", "2027-03-28", "--until", "2027-03-28"
    assert cli("log", "--summary", "--json", "--user", "ann", *one_day).objects == [
        {
            "date": "2027-03-28",
            "user": "ann",
            "first": "2027-03-27T23:00:00+00:00",
            "last": "2027-03-27T23:00:00+00:00",
            "first_certain": True,
            "last_certain": True,
            "entries": 1,
        }
    ]
    (back,) = cli("log", "--summary", "--json", "--where", "BACK").objects
    assert (back["entries"], back["first"]) == (2, "2027-03-27T07:30:01+00:00")
    assert [list(row.values()) for row in rows_of(cli("log", "--summary", "--csv", "-"))[:2]] == [
        ["2027-03-27", "ann", "08:00:00", "23:59:59", "3", "yes"],
        ["2027-03-28", "'=ben", "12:00:00", "12:00:00", "1", "no"],
    ]


@pytest.mark.usefixtures("history")
def test_the_csv_keeps_its_released_columns_and_adds_a_plain_time(cli):
    add(Event(Kind.OPENED, "2027-03-29T10:00:00+00:00", True, where="front", output="garage"))
    rows = rows_of(cli("log", "--csv", "-"))
    assert list(rows[0])[:7] == ["number", "time", "event", "user", "finger", "where", "detail"]
    assert (rows[10]["time"], rows[10]["certain"]) == ("2027-03-28 12:00:00+0200?", "no")
    assert datetime.strptime(rows[10]["local_time"], "%Y-%m-%d %H:%M:%S").hour == 12
    assert (rows[-1]["where"], rows[-1]["output"]) == ("front", "garage")
    assert "front (garage)" in cli("log", "-n", 1).out


@pytest.mark.parametrize(
    "options", ["-f --site", "-f --csv -", "-f --summary", "--summary --event denied", "-n 0"]
)
def test_options_that_do_not_go_together(cli, options):
    assert cli("log", *options.split()).status == 2


@contextmanager
def following(*options):
    command = [sys.executable, "-m", "fpedge", "log", "--follow", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def opening(name):
    return Event(Kind.OPENED, f"{datetime.now():%Y-%m-%d}T00:00:00+00:00", True, name, person=name)


def test_following_shows_the_last_entries_and_then_new_ones_until_ctrl_c():
    add(*[opening("ann")] * 12)
    with following("--json", "--user", "ann") as process:
        numbers = (json.loads(line)["number"] for line in process.stdout)
        assert [next(numbers) for _ in range(10)] == list(range(3, 13))
        add(opening("ben"), *[opening("ann")] * 150)
        assert [next(numbers) for _ in range(150)] == list(range(14, 164))
        process.send_signal(signal.SIGINT)
        assert list(numbers) == []


def test_following_waits_for_a_store_and_ends_when_nothing_reads_it():
    with following("-n", "0") as process:
        assert process.stdout.readline().startswith("NUMBER")
        add(opening("ann"))
        assert process.stdout.readline().split()[3:] == ["opened", "ann"]
        process.stdout.close()


def test_a_released_doors_entries_join_those_of_the_same_name():
    keyless = Event(Kind.OPENED, opening("ann").time, True, "ANN", where="back: Door")
    assert [day.entries for day in summarise([opening("ann"), keyless, opening("ben")])] == [2, 1]
