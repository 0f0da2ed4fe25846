"""The log: what it holds, for how long, and what tampering and erasing do to it."""

import csv
import io
import json
from pathlib import Path

import pytest

from doors import sql, usual_site
from fpedge.store import log
from fpedge.store.clock import Clock


def fill(count, user="ann"):
    with usual_site().open(write=True) as store:
        log.append(store, [log.Entry.at(Clock.of(store), "opened", user=user)] * count)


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
        "enrolled opened unknown schedule access paired backed_up rotated deleted"
    )
    assert (rows[0]["where"], rows[0]["detail"]) == ("olga", "consent: form 12")
    assert numbers(cli, "--user", "ANN") == [1, 2, 5, 9]
    assert numbers(cli, "--event", "opened", "--event", "unknown", "-n", 1) == [3]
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
    with usual_site().open(write=True) as store:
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
    monkeypatch.setattr(log, "MOST_PAGES", 3)
    fill(1000)
    assert numbers(cli) == list(range(701, 1001))


@pytest.mark.parametrize("page", ["1", "101", "201"])
def test_a_page_that_is_removed_or_rolled_back_is_reported(cli, page):
    fill(250)
    site = usual_site()
    with site.open() as store:
        (old,) = sql(
            site.folder, "SELECT value FROM sealed WHERE id = ?", store.versions("log")["201"]
        )
    fill(1)
    with site.open() as store:
        sql(
            site.folder,
            "UPDATE sealed SET value = ? WHERE id = ?",
            *old,
            store.versions("log")[page],
        )
    fill(1)
    outcome = cli("log")
    assert (outcome.status, f"entries {page} to" in outcome.err) == (4, True)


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
    with usual_site().open() as store:
        everything = [
            store.get(kind, name) + name.encode()
            for kind in store.kinds()
            for name in store.names(kind)
        ]
    assert not any(word in data.lower() for data in everything for word in (b"zo\xc3", b"zo\\u"))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "a;=1", 'a,"=1', "\uff1d1", "Zoë"])
def test_the_csv_is_safe_in_a_spreadsheet(cli, name):
    fill(1, name)
    assert [cli("log", "--csv", "log.csv").status for _ in "ab"] == [0, 4]
    text = Path("log.csv").read_text("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(text)))["user"].replace("'", "") == name
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip('" ').startswith(tuple("=+-@\uff1d")) for cell in cells)
