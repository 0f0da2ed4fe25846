"""Holidays, typed or from a calendar."""

from pathlib import Path

import pytest

from fakes.doors import damage, sql, usual_location


@pytest.fixture
def enters(cli, finger, clock, workshop):
    """Whether Zoë, who is on weekday hours, enters at that time."""

    def at(moment):
        clock(moment)
        return cli("verify", "--no-learn", finger(0)[4]).status == 0

    return at


def test_a_schedule_is_shut_on_a_holiday_unless_it_names_holidays(cli, enters):
    assert cli("holiday", "add", "2027-01-05..2027-01-06", "--name", "Stocktaking").status == 0
    assert [enters(f"2027-01-0{day}T10:00") for day in (4, 5, 6, 7)] == [True, False, False, True]
    assert cli("holiday", "--json").objects == [
        {"holiday": "2027-01-05..2027-01-06", "first": "2027-01-05", "last": "2027-01-06"}
        | {"name": "Stocktaking"}
    ]
    changed = cli("schedule", "days", "mon-fri 08:00-18:00; holidays 11:00-12:00")
    assert "This widens the access of 1" in changed.out
    assert [enters(f"2027-01-05T{hour}:00") for hour in (10, 11)] == [False, True]
    assert not enters("2027-01-09T11:00")
    assert cli("holiday", "delete", "2027-01-05").status == 4
    assert cli("holiday", "delete", "2027-01-05..2027-01-06").status == 0
    assert enters("2027-01-05T10:00")
    assert len(cli("log", "--json", "--event", "holiday").objects) == 2


def test_a_night_ends_where_a_holiday_begins_unless_it_names_holidays(cli, enters):
    cli("holiday", "add", "2027-01-05")
    cli("schedule", "days", "daily 22:00-02:00")
    nights = "2027-01-04T23:00", "2027-01-05T01:00", "2027-01-05T23:00", "2027-01-06T01:00"
    assert list(map(enters, nights)) == [True, False, False, True]
    cli("schedule", "days", "daily,holidays 22:00-02:00")
    assert list(map(enters, nights)) == [True] * 4


@pytest.mark.parametrize(
    "dates",
    ["25.12.2027", "2027-02-30", "2027-12-26..2027-12-24", "2027-12-24 2027-12-26", "0027-12-25"],
)
def test_unclear_dates_add_nothing(cli, dates):
    assert cli("holiday", "add", *dates.split()).status in (2, 4)
    assert cli("holiday", "--json").objects == []


def test_a_calendar_is_imported_once(cli, enters):
    lines = "BEGIN:VCALENDAR", "BEGIN:VEVENT", "UID:1", "DTSTART;VALUE=DATE:20260105"
    lines += "RRULE:FREQ=YEARLY", "SUMMARY:Founders' day", "END:VEVENT", "END:VCALENDAR"
    Path("days.ics").write_text("\r\n".join(lines))
    assert "2028-01-05" in cli("holiday", "import", "days.ics", "--dry-run").out
    assert enters("2027-01-05T10:00")
    assert cli("holiday", "import", "days.ics").status == 0
    assert "Added 0" in cli("holiday", "import", "days.ics").out
    assert not enters("2027-01-05T10:00")
    assert not enters("2028-01-05T10:00")


def test_a_holiday_outlasts_damage_and_a_restore(cli, enters, backup):
    backup()
    cli("holiday", "add", "2027-01-05")
    assert cli("restore", "backup", "--replace").status == 0
    assert not enters("2027-01-05T10:00")
    damage(location := usual_location(), "holiday")
    assert not enters("2027-01-05T10:00")
    cli("delete", "--damaged")
    assert (enters("2027-01-05T10:00"), enters("2027-01-06T10:00")) == (False, True)

    row = location.read(lambda store: store._header.indexes["holiday"])
    sql(location.folder, "UPDATE sealed SET value = '' WHERE id = ?", row)
    assert not enters("2027-01-06T10:00")
    assert "every schedule is shut" in cli("delete", "--damaged").out
    assert (enters("2027-01-06T10:00"), cli("doctor").status, cli("holiday").status) == (
        False,
        4,
        4,
    )
    assert cli("holiday", "delete", "lost").status == 0
    assert enters("2027-01-06T10:00")
