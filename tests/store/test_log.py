"""The log: what it holds, for how long, and what tampering and erasing do to it."""

import csv
import io
import json
from pathlib import Path

import pytest

from fakes.doors import held_bytes, sql, usual_location
from fpedge.access.events import Event, Kind
from fpedge.access.model import Person
from fpedge.store import log


def fill(count, user="ann"):
    with usual_location().open(write=True) as store:
        person = store.find_person(user) or Person(user, user)
        log.append(store, [Event.at(store.now, Kind.OPENED, person)] * count)


def numbers(cli, *filters):
    return [row["number"] for row in cli("log", "--json", *filters).objects]


def test_every_change_and_attempt_is_logged_and_filtered(cli, finger, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "olga")
    cli("enroll", "ann", *finger(0)[:4], "--consent", "form 12")
    cli("verify", finger(0)[4], finger(1)[0])
    cli("schedule", "days", "daily")
    cli("people", "set", "ann", "--schedule", "days")
    cli("reader", "pair", "--reader", "sim:r503")
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", cli("backup", "b", "--json").objects[0]["phrase"])
    cli("rotate")
    cli("delete", "ann")
    rows = cli("log", "--json").objects
    assert " ".join(row["event"] for row in rows) == (
        "enrolled verified unknown schedule access paired backed_up rotated deleted"
    )
    assert (rows[0]["where"], rows[0]["detail"]) == ("olga", "consent: form 12")
    assert numbers(cli, "--user", "ANN") == [1, 2, 5, 9]
    assert numbers(cli, "--event", "verified", "--event", "unknown", "-n", 1) == [3]
    cli("restore", "b", "--replace")
    assert cli("log", "--json").objects[-1]["event"] == "restored"


def test_entries_expire_by_age_and_keep_their_numbers(cli, clock):
    for day in ("01-01", "02-01", "03-01"):
        clock(f"2027-{day}T12:00")
        fill(70)
    assert numbers(cli, "--since", "2027-02-01", "--until", "2027-02-01") == list(range(71, 141))
    clock("2027-05-15T12:00")
    fill(1)
    clock("2027-01-01T12:00")  # they are gone, and not just hidden
    assert numbers(cli) == list(range(141, 212))
    clock("2029-01-01T12:00")
    with usual_location().open(write=True) as store:
        log.expire(store)
    fill(1)
    assert numbers(cli) == [212]


def test_entries_from_before_the_clock_was_set_are_not_taken_for_old(cli, clock):
    clock("2020-01-01T12:00", synchronised=False)
    fill(2)
    for year, kept in ((2027, [1, 2, 3]), (2028, [4])):
        clock(f"{year}-01-01T12:00")
        fill(1)
        assert numbers(cli) == kept


def test_the_log_is_bounded(cli, monkeypatch):
    monkeypatch.setattr(log, "MOST_PAGES", 12)
    fill(1000)
    assert numbers(cli) == list(range(701, 1001))


@pytest.mark.parametrize(
    ("kind", "name", "first"), [("log", "1", 1), ("log", "101", 101), ("recent", "log", 251)]
)
def test_a_page_that_is_removed_or_rolled_back_is_reported(cli, kind, name, first):
    fill(255)
    location = usual_location()
    with location.open() as store:
        row = store.version("recent", "log")
    (old,) = sql(location.folder, "SELECT value FROM sealed WHERE id = ?", row)
    fill(1)
    with location.open() as store:
        row = store.version(kind, name)
    sql(location.folder, "UPDATE sealed SET value = ? WHERE id = ?", *old, row)
    fill(1)
    outcome = cli("log")
    assert (outcome.status, f"entries {first} to" in outcome.err) == (4, True)


def test_entries_age_by_counted_time_once_the_clock_is_lost(cli, clock, monkeypatch):
    clock("2027-01-01T12:00")
    fill(1)
    clock("1970-01-02T00:00", synchronised=False, reboot=True)
    fill(30)
    monkeypatch.setattr("fpedge.store.clock.time.clock_gettime", lambda _: 200 * 86400.0)
    fill(1)
    assert numbers(cli) == [32]
    assert usual_location().read(lambda store: store.names("log")) == []


def test_one_person_is_exported_and_erased_and_the_log_stays_whole(cli, finger):
    cli("enroll", "Zoë", *finger(0)[:4])
    fill(120, "Zoë")
    fill(3, "ben")
    assert cli("people", "export", "zoë", "-o", "zoe.json").status == 0
    dossier = json.loads(Path("zoe.json").read_text())
    assert (len(dossier["log"]), len(dossier["fingers"][0]["templates"])) == (121, 5)
    assert "affirmed by" in dossier["fingers"][0]["consent"]
    assert "ben" not in str(dossier["log"])
    cli("delete", "zoë")
    assert cli("people", "erase", "zoë").status == cli("doctor").status == 0
    assert (numbers(cli), len(numbers(cli, "--user", "ben"))) == (list(range(1, 128)), 3)
    assert not any(word in held_bytes(usual_location()).lower() for word in (b"zo\xc3", b"zo\\u"))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "a;=1", 'a,"=1', "\uff1d1", "Zoë"])
def test_the_csv_is_safe_in_a_spreadsheet(cli, name):
    fill(1, name)
    assert [cli("log", "--csv", "log.csv").status for _ in "ab"] == [0, 4]
    text = Path("log.csv").read_text("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(text)))["user"].replace("'", "") == name
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip('" ').startswith(tuple("=+-@\uff1d")) for cell in cells)
