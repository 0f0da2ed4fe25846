"""Holidays from iCalendar files, laid out as calendar programs export them."""

import io
import random
import time
from datetime import date, timedelta

import pytest

from fpedge import InputError
from fpedge.admin import calendar_file
from fpedge.admin.calendar_file import LARGEST, read_calendar

TODAY = date(2027, 1, 7)
BERLIN = "TZID=W. Europe Standard Time"
OUTLOOK_ZONE = """BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
BEGIN:STANDARD
DTSTART:16011028T030000
RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
END:VTIMEZONE
"""
ALARM = "BEGIN:VALARM|ACTION:EMAIL|SUMMARY:Reminder|TRIGGER:-PT15H|DURATION:PT5M|END:VALARM"
FLAG = "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
XMAS = "DTSTART;VALUE=DATE:20271224"


def ics(*events, head=""):
    """An event's lines are joined by bars. It is called Shut unless it has a title."""
    parts = [f"BEGIN:VEVENT|UID:1|{one}|SUMMARY:Shut|END:VEVENT|" for one in events]
    text = f"BEGIN:VCALENDAR|VERSION:2.0|{head}{''.join(parts)}END:VCALENDAR|"
    return text.replace("|", "\n").replace("\n", "\r\n").encode()


def read(data):
    return read_calendar(io.BytesIO(data), "days.ics", TODAY)


def days(calendar):
    return [f"{one.first}+{(one.last - one.first).days}" for one in calendar.holidays]


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("event", "more"),
    [
        (f"{XMAS}|DTEND;VALUE=DATE:20271225|TRANSP:TRANSPARENT|STATUS:CONFIRMED", 0),
        (f"{XMAS}|DTEND;VALUE=DATE:20271227|X-APPLE-TRAVEL-ADVISORY-BEHAVIOR:AUTOMATIC|{ALARM}", 2),
        (f"{XMAS}|DTEND;VALUE=DATE:20271224|X-MOZ-GENERATION:1", 0),
        (f"{XMAS}|DURATION:P1W", 6),
        (XMAS, 0),
        (f"{XMAS}|DTEND;VALUE=DATE:20271226|DURATION:PT0S|RRULE:|EVENT-ID:7", 1),
        (f"{XMAS}|DTEND:20271226T000000Z", 1),
        ("DTSTART:20271224|DTEND:20271226", 1),
        (f"DTSTART;{BERLIN}:20271224T000000|DTEND;{BERLIN}:20271226T000000", 1),
        (f"DTSTART;{BERLIN}:20271224T000000|{FLAG}", 0),
        ('DTSTART;TZID="Own zone":20271224T000000|DTEND;TZID="Own zone":20271225T000000', 0),
        ("DTSTART;TZID=Pacific/Auckland:20271224T000000|DURATION:PT24H", 0),
        ("DTSTART:20271224T000000|DTEND:20271224T235900", 0),
        ("DTSTART:20271224T000000Z|DTEND:20271225T000000Z", 0),
        ("DTSTART:20271223T230000Z|DTEND:20271224T230000Z", 0),
        (f"DTSTART:20271224T080000Z|DTEND:20271225T080000Z|{FLAG}", 0),
        (f"DTSTART:20271223T110000Z|DTEND:20271224T110000Z|{FLAG}", 0),
    ],
)
def test_each_way_to_write_whole_days(event, more):
    calendar = read(ics(event, head=OUTLOOK_ZONE))
    assert (days(calendar), calendar.left_out, calendar.until) == ([f"2027-12-24+{more}"], [], None)
    assert calendar.holidays[0].name == "Shut"


def test_encodings_line_ends_and_folds():
    data = ics(f"{XMAS}|SUMMARY;LANGUAGE=fr:Noël\\, fermé\\nici")
    for variant in (
        b"\xef\xbb\xbf" + data,
        data.replace(b"\r\n", b"\n"),
        data.replace(b"\r\n", b"\r"),
        data.replace(b"\xc3\xab", b"\xc3\r\n \xab").replace(b"2027", b"20\r\n\t27"),
        data.decode().encode("cp1252"),
        data.decode().encode("utf-16"),
        data + data,
    ):
        (holiday,) = read(variant).holidays
        assert (holiday.first, holiday.name) == (date(2027, 12, 24), "Noël, fermé ici")


def test_a_yearly_event_with_its_exceptions_runs_five_years_ahead():
    calendar = read(
        ics(
            "DTSTART;VALUE=DATE:19991125|RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH"
            "|EXDATE;VALUE=DATE:20281123|RDATE;VALUE=DATE:20270301",
            "RECURRENCE-ID;VALUE=DATE:20291122|DTSTART;VALUE=DATE:20291123|DURATION:P2D",
            "RECURRENCE-ID;VALUE=DATE:20301128|DTSTART;VALUE=DATE:20301128|STATUS:CANCELLED",
        )
    )
    assert days(calendar) == [
        *("2027-03-01+0", "2027-11-25+0", "2029-11-23+1", "2031-11-27+0", "2032-11-25+0")
    ]
    assert calendar.until == date(2032, 12, 31)
    assert calendar.left_out == ["Shut (2030-11-28): it is cancelled."]


@pytest.mark.parametrize("until", ["20271226", "20271225T230000Z", "20271226T225959Z"])
def test_a_rule_ends_on_its_last_day_in_the_calendars_zone(until):
    event = (
        f"DTSTART;{BERLIN}:20271223T000000|DTEND;{BERLIN}:20271224T000000"
        f"|RRULE:FREQ=DAILY;UNTIL={until}|EXDATE;{BERLIN}:20271224T000000"
    )
    calendar = read(ics(event))
    assert (days(calendar), calendar.until) == (
        ["2027-12-23+0", "2027-12-25+0", "2027-12-26+0"],
        None,
    )


def test_what_is_over_is_dropped_but_not_what_has_begun():
    calendar = read(
        ics(
            "DTSTART;VALUE=DATE:20270106",
            "DTSTART:20270106T100000|DURATION:PT1H",
            "DTSTART;VALUE=DATE:20261224|DTEND;VALUE=DATE:20270108",
            "DTSTART;VALUE=DATE:20250105|DURATION:P4D|RRULE:FREQ=YEARLY;COUNT=3",
            "DTSTART;VALUE=DATE:20400101",
        )
    )
    assert days(calendar) == ["2026-12-24+14", "2027-01-05+3", "2040-01-01+0"]
    assert calendar.left_out == []


def test_what_is_left_out_is_named_with_the_gravest_first():
    calendar = read(
        ics(
            f"{XMAS}|SUMMARY:Eve|DESCRIPTION:Observance\\nTo hide observances\\, go to Google "
            "Calendar Setting| s > Holidays in United States",
            f"{XMAS}|SUMMARY:Abend|DESCRIPTION:Gedenktag\\nWenn Sie Gedenktage ausblenden möchten"
            "\\, rufen Sie die Google Kalender-Einstellungen auf > Feiertage in Deutschland",
            "DTSTART;VALUE=DATE:20271225|DESCRIPTION:Public holiday\\nThe date may change.",
            "DTSTART:20200106T090000|DURATION:PT1H|RRULE:FREQ=DAILY|SUMMARY:Meeting",
            "DTSTART:20270801T120000|DTEND:20270804T080000|SUMMARY:Works",
            "DTSTART;VALUE=DATE:20270501|DTEMD;VALUE=DATE:20270504|SUMMARY:May",
            "DTSTART;VALUE=DATE:20271332|SUMMARY:Slip",
            f"{XMAS}|DTEND;VALUE=DATE:20721225|SUMMARY:Ages",
        )
    )
    assert days(calendar) == ["2027-05-01+0", "2027-08-02+1", "2027-12-25+0"]
    assert calendar.left_out == [
        f"Slip: {calendar_file.DAMAGED}.",
        "May (2027-05-01): a line of it could not be read. Check its days.",
        "Ages (2027-12-24): it is over a year long, or too far off.",
        "Works (2027-08-01): only its whole days are taken.",
        "Meeting: it lasts only part of a day.",
        "Eve (2027-12-24): it is an observance, not a public holiday.",
        "Abend (2027-12-24): it is an observance, not a public holiday.",
    ]


@pytest.mark.parametrize(
    "event",
    [
        "DTEND;VALUE=DATE:20271225",
        f"{XMAS}|DTEND;VALUE=DATE:20271220",
        f"{XMAS}|DTEND;VALUE=DATE:soon",
        f"{XMAS}|{XMAS}",
        f"{XMAS}|RRULE:FREQ=OFTEN",
        f"{XMAS}|RRULE:BYMONTH=12",
        f"{XMAS}|RRULE:FREQ=YEARLY;INTERVAL=0",
        f"{XMAS}|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        f"{XMAS}|RRULE:RSCALE=HEBREW;FREQ=YEARLY",
        f"{XMAS}|RRULE:FREQ=YEARLY|EXDATE:never",
        "DTSTART;VALUE=DATE:99991231",
    ],
)
def test_a_damaged_event_is_named_and_the_others_are_kept(event):
    calendar = read(ics(f"SUMMARY:Slip|{event}", "DTSTART;VALUE=DATE:20270501"))
    assert (days(calendar), calendar.left_out) == (
        ["2027-05-01+0"],
        [f"Slip: {calendar_file.DAMAGED}."],
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not an iCalendar file"),
        (b"<!doctype html>", "not an iCalendar file"),
        (b"PK\x03\x04", "Unpack it"),
        (ics(XMAS, XMAS)[:-40], "cut short"),
        (ics(XMAS).ljust(LARGEST + 1), "over 2 MB"),
        (ics(*[XMAS] * 5001), "over 5000 events"),
        (ics(f"{XMAS}|RRULE:FREQ=SECONDLY"), "more than once a day"),
        (ics(f"{XMAS}|RRULE:FREQ=DAILY"), "at most 1000 holidays"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_used_is_refused(data, words):
    with pytest.raises(InputError, match=f"days.ics.*{words}"):
        read(data)


def test_rules_that_take_too_long_are_given_up(monkeypatch):
    monkeypatch.setattr(calendar_file, "EXPANSION_SECONDS", 0)
    with pytest.raises(InputError, match="holds too much"):
        read(ics(f"{XMAS}|RRULE:FREQ=YEARLY"))


def test_a_long_list_of_what_is_left_out_is_counted():
    left_out = read(ics(*["DTSTART:20270801T120000"] * 130)).left_out
    assert left_out[100:] == ["Each of 30 more events: it lasts only part of a day."]


def test_no_damage_to_a_files_structure_loses_a_day_in_silence():
    data = ics(
        f"{XMAS}|DTEND;VALUE=DATE:20271227|{ALARM}",
        "DTSTART;VALUE=DATE:20270501|RRULE:FREQ=YEARLY;COUNT=2|EXDATE;VALUE=DATE:20300501",
        f"DTSTART;{BERLIN}:20270801T000000|DURATION:P3D|{FLAG}",
        head=OUTLOOK_ZONE,
    )

    def covered(calendar):
        return {
            one.first + timedelta(days=number)
            for one in calendar.holidays
            for number in range((one.last - one.first).days + 1)
        }

    whole, chance, noticed = covered(read(data)), random.Random(1), 0
    for _ in range(600):
        at = chance.randrange(len(data))
        # A digit that turns into another, or is lost, may leave a file that is sound.
        damaged = data[:at] + bytes([chance.choice(b'\0\xff\n:;,=" Q\\')]) + data[at + 1 :]
        try:
            calendar = read(damaged)
        except InputError:
            continue
        assert whole <= covered(calendar) or calendar.left_out, damaged[at - 30 : at + 30]
        noticed += bool(calendar.left_out)
    assert noticed > 100
