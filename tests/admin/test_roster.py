"""A roster, as a spreadsheet holds it."""

import io
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpedge import InputError
from fpedge.admin.roster import read_roster

CLEAN = 'name,groups,until,suspended\nZoë Smith,"staff, night",2027-03-31,no\nben,,,yes\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        f"Members,,\n,,\n{CLEAN}".replace("2027-03-31", "31 Mar 2027").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").replace("ë", "e\u0308").encode(),
        "Name\tGroups\tExpires\tSuspended\r\n"
        "Zoë Smith\tstaff;night\t3/31/2027\tFALSE\r\nben\t\t\tTRUE".encode("utf-16"),
        "sep=;\n\n NAME ; Phone;Group;Until;Disabled;;\n"
        'ZOË\xa0SMITH;1;"night\nStaff";31.03.2027;0;;\n;;;;\nben ;;;;x\n'.encode(),
    ],
)
def test_a_roster_reads_alike_however_it_was_saved(cli, workshop, data):
    Path("roster.csv").write_bytes(data)
    before = cli("people", "--json").objects
    assert "2 of 2 people would change" in cli("people", "import", "roster.csv", "--dry-run").out
    assert cli("people", "--json").objects == before
    assert cli("people", "import", "roster.csv").status == 0
    assert [(p["groups"], p["until"], p["disabled"]) for p in cli("people", "--json").objects] == [
        (["everywhere"], None, True),
        (["night", "staff"], "2027-04-01T00:00:00+00:00", False),
    ]
    assert "0 of 2 people changed" in cli("people", "import", "roster.csv").out


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (
            CLEAN.replace("2027-03-31", "03/04/2027").encode(),
            "line 2: '03/04/2027' could be either",
        ),
        (CLEAN.replace("2027-03-31", "3/31/27").encode(), "which part is the year"),
        (CLEAN.replace("2027-03-31", "46477").encode(), "is not a date"),
        (CLEAN.replace("ben,,", "ben,stuff,").encode(), "line 3: there is no group stuff"),
        (CLEAN.replace("yes", "maybe").encode(), "Write yes or no"),
        (CLEAN.replace('"', "").encode(), "more cells"),
        (CLEAN.replace('night"', "night").encode(), "Mend that row"),
        (f"{CLEAN}BEN,,,no".encode(), "also on roster.csv, line 3"),
        (b"", "the heading name"),
    ],
)
def test_a_roster_with_one_mistake_changes_nobody(cli, workshop, data, cause):
    Path("roster.csv").write_bytes(data)
    before, outcome = cli("people").out, cli("people", "import", "roster.csv")
    assert (outcome.status, cli("people").out) == (4, before)
    assert cause in outcome.err


@pytest.fixture
def roster(cli):
    def apply(text, *options):
        Path("roster.csv").write_text(text)
        return cli("people", "import", "roster.csv", *options)

    return apply


def column(cli, field):
    return {row["user"]: row[field] for row in cli("people", "--json").objects}


def test_new_people_are_added_from_standard_input(cli, monkeypatch):
    text = b"Member ID,First name,Last name,Phone,Start\n0042,Ada,Lovelace,555,2020-01-01"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    outcome = cli("people", "import", "-")
    assert "New: Ada Lovelace may enter at every door at any hour, from 2020-01-01." in outcome.out
    assert "not used: Phone" in outcome.err
    assert column(cli, "id") == {"Ada Lovelace": "0042"}


def test_an_older_encoding_is_read_once_it_is_named(cli):
    Path("roster.csv").write_bytes("name\nZoë".encode("cp1252"))
    assert cli("people", "import", "roster.csv", "--encoding", "cp1252").status == 0
    assert list(column(cli, "id")) == ["Zoë"]


def test_usual_headings_of_limits_are_understood(cli, roster):
    roster("name,groups,Suspend,Valid until\nada,,yes,\ngus,,,2020-01-01")
    assert column(cli, "disabled") == {"ada": True, "gus": False}
    assert column(cli, "until")["gus"]


@pytest.mark.parametrize("heading", ["Status", "Banned?", "Membership_ends", "Access level"])
def test_a_heading_that_looks_like_a_limit_must_be_explained(cli, roster, heading):
    text = f"name,{heading}\nada,lapsed"
    assert ("looks like a limit" in roster(text).err, column(cli, "id")) == (True, {})
    assert "no column like" in roster(text, "--column", "Stats=ignore").err
    for meaning, suspended in (("ignore", False), ("active", True)):
        assert roster(text, "--column", f"{heading}={meaning}").status == 0
        assert column(cli, "disabled") == {"ada": suspended}


def test_a_date_ends_alike_with_and_without_midnight(cli, roster, clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    roster("name,until\na,2027-03-31\nb,2027-03-31 00:00:00\nc,2027-04-01T00:00:00+00:00")
    assert set(column(cli, "until").values()) == {"2027-04-01T00:00:00+00:00"}


def test_a_rename_by_id_is_followed_once_it_is_confirmed(cli, roster, request):
    roster("id,name\n7,Gus")
    asked = roster("id,name\n7,Eve")
    assert (asked.status, "same person as Gus" in asked.err) == (2, True)
    assert roster("id,name\n7,Eve", "--yes").status == 0
    keyboard = request.getfixturevalue("keyboard")
    for answer, name in (("n", "Eve"), ("y", "Kim")):
        keyboard.write(f"{answer}\n")
        roster("id,name\n007,Kim")
        assert column(cli, "id") == {name: "7"}


def test_a_new_id_goes_to_a_namesake_only_if_they_had_none(cli, roster, finger):
    cli("enroll", "Kim", finger(0)[0])
    roster("id,name\n1,Kim"), roster("id,name\n2,Kim")
    rows = cli("people", "--json").objects
    assert [(row["id"], row["fingers"]) for row in rows] == [("1", ["right-index"]), ("2", [])]


def test_the_absent_are_named_and_suspended_only_for_a_whole_list(cli, roster):
    names = [f"p{number}" for number in range(20)]
    everyone, most, few = ("\n".join(["name", *own]) for own in (names, names[1:], names[10:]))
    roster(everyone)
    assert "keep their access: p0." in roster(most).err
    assert roster(most, "--whole-list").status == 0
    assert "Suspend 9 person(s)" in roster(few, "--whole-list").err
    assert "Suspend 19 person(s)" in roster("name", "--whole-list").err
    for text, options, suspended in (
        (few, ["--whole-list", "--dry-run"], 1),
        (few, ["--whole-list", "--yes"], 10),
        (everyone, [], 10),
        (everyone, ["--whole-list"], 0),
    ):
        assert roster(text, *options).status == 0
        assert sum(column(cli, "disabled").values()) == suspended


def test_a_roster_lifts_only_its_own_suspensions(cli, roster):
    roster("name,suspended\nada,yes\ngus,yes")
    cli("people", "set", "ada", "--suspend")
    roster("name,suspended\nada,no\ngus,no", "--whole-list")
    assert column(cli, "disabled") == {"ada": True, "gus": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\n" + "a\n" * 8_000_000, "line 3"),
        ("name\n" + "a" * (1 << 24), "over 16 MB"),
        ("name\n" + "," * 2_000_000, "over a million characters"),
        ("name\n" + "\n" * 2_000_000, "lines"),
    ],
    ids=["rows", "bytes", "cells", "lines"],
)
def test_a_roster_past_a_limit_is_refused(roster, text, cause):
    assert cause in roster(text).err


@given(st.binary() | st.text('a1/.-,;"\n\r\0 :').map(lambda text: f"name,until\n{text}".encode()))
def test_any_roster_is_read_or_refused(data):
    with suppress(InputError):
        assert all(row.name for row in read_roster(io.BytesIO(data), "roster").rows)
