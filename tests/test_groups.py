"""Groups, and the roster that a spreadsheet holds."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fpedge import InputError
from fpedge.workflows.roster_sheet import read_roster

CLEAN = 'name,groups,until,suspended\nZoë Smith,"staff, night",2027-03-31,no\nben,,,yes\n'


@pytest.fixture
def workshop(cli, finger, clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    clock("2027-01-04T10:00")
    cli("schedule", "days", "mon-fri 08:00-18:00")
    cli("schedule", "nights", "daily 22:00-02:00")
    cli("group", "Staff", "--every-door", "--schedule", "days")
    cli("group", "night", "--every-door", "--schedule", "nights")
    cli("enroll", "Zoë Smith", *finger(0)[:3], "--groups", "staff")
    cli("enroll", "ben", *finger(1)[:3])


def test_any_of_a_persons_groups_lets_them_in(cli, workshop, finger, clock):
    def opens(*hours):
        return [
            clock(f"2027-01-04T{h}:00") or cli("verify", finger(0)[4]).status == 0 for h in hours
        ]

    assert opens(10, 20, 23) == [True, False, False]
    cli("people", "set", "zoë smith", "--groups", "Staff;night")
    assert opens(10, 20, 23) == [True, False, True]
    cli("people", "set", "zoë smith", "--schedule", "nights")
    assert opens(10, 23) == [False, True]
    cli("people", "set", "zoë smith", "--groups", "none", "--any-hour")
    assert opens(10, 23) == [False, False]
    cli("people", "set", "zoë smith", "--groups", "everywhere")
    assert opens(20) == [True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["people", "set", "ben", "--groups", "staf"], "no group staf"),
        (["group", "staff", "--delete"], "is in the group"),
        (["schedule", "nights", "--delete"], "the group night"),
        (["group", "none", "--every-door"], "cannot be called"),
        (["group", "x", "--door", "front"], "only a site's doors"),
        (["group", "x"], "one of --door"),
    ],
)
def test_a_mistake_is_named(cli, workshop, arguments, cause):
    assert cause in cli(*arguments).err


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
        (b"name,phone\nben,1", "one of the columns"),
        (b"", "the heading name"),
    ],
)
def test_a_roster_with_one_mistake_changes_nobody(cli, workshop, data, cause):
    Path("roster.csv").write_bytes(data)
    before, outcome = cli("people").out, cli("people", "import", "roster.csv")
    assert (outcome.status, cli("people").out) == (4, before)
    assert cause in outcome.err


def test_someone_who_is_not_enrolled_is_named(cli, workshop):
    Path("roster.csv").write_text("name,suspended\nbenn,yes")
    assert "benn is not enrolled" in cli("people", "import", "roster.csv").err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary() | st.text('a1/.-,;"\n\r\0 :').map(lambda text: f"name,until\n{text}".encode()))
def test_any_roster_is_read_or_refused(data):
    Path("roster.csv").write_bytes(data)
    with suppress(InputError):
        assert all(name for _, name, _ in read_roster(Path("roster.csv")))
