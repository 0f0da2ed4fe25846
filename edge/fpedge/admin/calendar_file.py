"""The holidays in an iCalendar file, as calendar programs export it.

Importing this loads the iCalendar libraries, so do it only when a file is to be read.
"""

import calendar
import codecs
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import IO

import icalendar
import recurring_ical_events
from dateutil.rrule import rrulestr  # type: ignore[import-untyped]

from fpedge.access.model import Holiday
from fpedge.admin.calendar_event import DAY, CalendarEvent, name_in, read_event
from fpedge.admin.holidays import LONGEST_DAYS, YEARS
from fpedge.errors import InputError

LARGEST = 2 << 20  # bytes
MOST_EVENTS, MOST_HOLIDAYS = 5000, 1000
YEARS_AHEAD = 5  # for which an event that repeats is written out
MOST_NAMED = 100  # of the events that are left out for one reason
EXPANSION_SECONDS = 5  # of processor time, for all of a file's rules
UNDER_A_DAY = {"HOURLY", "MINUTELY", "SECONDLY"}
LATE_YEARS = range(9920, 9960)  # among them, one begins as any other year does
# The libraries raise each of these for some damaged value.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError)
ONLY_HOLIDAYS = "Export a calendar that has only the days on which the door is shut."

# Why something is left out, the gravest first.
DAMAGED = "it is damaged, or repeats in a way that cannot be followed. Add its days by hand"
UNREAD = "a line of it could not be read. Check its days"
TOO_LONG = "it is over a year long, or too far off"
PART_OF_DAY = "it lasts only part of a day"
PART_DAYS = "only its whole days are taken"
CANCELLED = "it is cancelled"
OBSERVANCE = "it is an observance, not a public holiday"
REASONS = (DAMAGED, UNREAD, TOO_LONG, PART_DAYS, PART_OF_DAY, CANCELLED, OBSERVANCE)


@dataclass(frozen=True)
class Calendar:
    holidays: list[Holiday]  # in order; none is over
    left_out: list[str]  # sentences for the user
    until: date | None = None  # where events repeat, the last day for which they were written out


def read_calendar(file: IO[bytes], source: str, today: date) -> Calendar:
    """`source` is what messages call the file."""
    horizon = date(today.year + YEARS_AHEAD, 12, 31)
    left_out: dict[str, list[str]] = {reason: [] for reason in REASONS}
    events = []
    for lines, is_whole in _events_in(_lines(file, source), source):
        event = _readable(lines) if is_whole else None
        if not event:
            left_out[DAMAGED].append(name_in(lines))
            continue
        if any(rule["FREQ"][0] in UNDER_A_DAY for rule in event.rules):
            raise InputError(
                f"{source}: {event.name} repeats more than once a day, so it is no holiday. "
                "Export a calendar without it."
            )
        events.append(event)
        if (reason := _reason_to_name(event)) and (reason == UNREAD or not event.is_over(today)):
            left_out[reason].append(event.name if event.rules else f"{event.name} ({event.start})")

    holidays: set[Holiday] = set()
    repeats, began = False, time.thread_time()
    for series in _series(events):
        try:
            holidays.update(_holidays_of(series, today, horizon))
        except DAMAGE:
            left_out[DAMAGED].append(series[0].name)
        repeats |= bool(series[0].rules) and not series[0].is_over(horizon + DAY)
        if len(holidays) > MOST_HOLIDAYS or time.thread_time() - began > EXPANSION_SECONDS:
            raise InputError(
                f"{source} holds too much: it may give at most {MOST_HOLIDAYS} holidays. "
                + ONLY_HOLIDAYS
            )
    return Calendar(
        sorted(holidays, key=lambda one: (one.first, one.last, one.name)),
        [line for reason, names in left_out.items() for line in _sentences(names, reason)],
        horizon if repeats else None,
    )


def _lines(file: IO[bytes], source: str) -> list[str]:
    data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise InputError(f"{source} is over {LARGEST >> 20} MB. {ONLY_HOLIDAYS}")
    if data.startswith(b"PK\x03\x04"):  # as Google exports
        raise InputError(f"{source} is a zip archive. Unpack it, and give the .ics file inside.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    # A line may be folded in the middle of a letter, so unfold before decoding.
    data = re.sub(rb"\n[ \t]", b"", re.sub(rb"\r++\n?", b"\n", data.replace(codecs.BOM_UTF8, b"")))
    return [_decoded(line) for line in data.split(b"\n") if line.strip()]


def _decoded(line: bytes) -> str:
    try:
        return line.decode().strip()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace").strip()


def _events_in(lines: list[str], source: str) -> Iterator[tuple[list[str], bool]]:
    """Each event's own lines, and whether it both began and ended.

    The library would lose the whole file to one damaged line, or an event to a missing END.
    """
    if not lines or lines[0].upper() != "BEGIN:VCALENDAR":
        raise InputError(f"{source} is not an iCalendar file. Export the calendar as .ics.")
    if "END:VCALENDAR" not in map(str.upper, lines[-3:]):
        raise InputError(f"{source} is cut short, so holidays may be missing. Export it again.")
    if sum(line.upper() == "BEGIN:VEVENT" for line in lines) > MOST_EVENTS:
        raise InputError(f"{source} has over {MOST_EVENTS} events. {ONLY_HOLIDAYS}")
    own: list[str] = []
    is_open = in_alarm = False
    for line in lines:
        marker = line.upper()
        if marker in ("BEGIN:VEVENT", "END:VEVENT"):
            is_end = marker == "END:VEVENT"
            if is_open or is_end:
                yield own, is_open and is_end and not in_alarm
            own, is_open, in_alarm = [], not is_end, False
        elif marker in ("BEGIN:VALARM", "END:VALARM"):
            in_alarm = marker == "BEGIN:VALARM"
        elif not in_alarm:
            own.append(line)
    if is_open:
        yield own, False


def _readable(lines: list[str]) -> CalendarEvent | None:
    try:
        event = read_event(lines)
    except DAMAGE:
        return None
    return event if all(rule.get("FREQ") for rule in event.rules) else None


def _reason_to_name(event: CalendarEvent) -> str | None:
    if event.is_cancelled:
        return CANCELLED
    if event.is_observance:
        return OBSERVANCE
    if _is_too_long(event):
        return TOO_LONG
    if event.has_unread_lines:
        return UNREAD
    if not event.has_whole_days:
        return PART_OF_DAY
    return PART_DAYS if event.starts_late or event.ends_late else None


def _is_holiday(event: CalendarEvent) -> bool:
    is_left_out = event.is_cancelled or event.is_observance or _is_too_long(event)
    return event.has_whole_days and not is_left_out


def _is_too_long(event: CalendarEvent) -> bool:
    return (event.end - event.start).days > LONGEST_DAYS or event.start.year >= YEARS.stop


def _series(events: list[CalendarEvent]) -> Iterator[list[CalendarEvent]]:
    """Each holiday, followed by the events that replace some of its occurrences.

    Some feeds give all of their events one UID, so sharing it does not make two events one.
    """
    changes = defaultdict(list)
    for event in events:
        if event.replaces:
            changes[event.uid].append(event)
    firsts = [event for event in events if not event.replaces and _is_holiday(event)]
    yield from ([event, *changes[event.uid]] for event in firsts)
    taken = {event.uid for event in firsts}
    yield from ([one] for one in events if one.uid not in taken and _is_holiday(one))


def _holidays_of(series: list[CalendarEvent], today: date, horizon: date) -> Iterator[Holiday]:
    for event, start, end in _occurrences(series, today, horizon):
        if _is_holiday(event) and end > today:
            yield Holiday(start + timedelta(days=event.starts_late), end - DAY, event.name)


def _occurrences(
    series: list[CalendarEvent], today: date, horizon: date
) -> Iterator[tuple[CalendarEvent, date, date]]:
    first = series[0]
    if len(series) == 1 and not (first.rules or first.added):
        yield first, first.start, first.end
        return
    for rule in first.rules:
        _require_a_date(rule, first.start)
    whole = icalendar.Calendar()
    for number, event in enumerate(series):
        whole.add_component(_as_component(event, number))
    for found in recurring_ical_events.of(whole).between(today, horizon + DAY):
        yield series[int(found["SUMMARY"])], found["DTSTART"].dt, found["DTEND"].dt


def _require_a_date(rule: icalendar.vRecur, start: date) -> None:
    """The library seeks 30 February until the year 9999, so try the rule close to that year."""
    like = calendar.isleap(start.year), calendar.weekday(start.year, 1, 1)
    year = next(
        one for one in LATE_YEARS if (calendar.isleap(one), calendar.weekday(one, 1, 1)) == like
    )
    endless = icalendar.vRecur({key: rule[key] for key in rule if key not in ("UNTIL", "COUNT")})
    text = endless.to_ical().decode()  # type: ignore[no-untyped-call]
    dates = rrulestr(text, dtstart=datetime(year, start.month, start.day))
    if not next(iter(dates), None):
        raise ValueError("the rule gives no date")


def _as_component(event: CalendarEvent, number: int) -> icalendar.Event:
    """In whole days alone, so that no time zone can move one. Its title is its number."""
    component = icalendar.Event(UID="series", SUMMARY=str(number))
    component.add("DTSTART", event.start)
    component.add("DTEND", event.end)
    if event.replaces:
        reach = {"RANGE": "THISANDFUTURE"} if event.replaces_later else {}
        component.add("RECURRENCE-ID", event.replaces, reach)
        return component
    for rule in event.rules:
        component.add("RRULE", rule)
    for name, days in (("RDATE", event.added), ("EXDATE", event.excepted)):
        if days:
            component.add(name, days)
    return component


def _sentences(names: list[str], reason: str) -> Iterator[str]:
    yield from (f"{name}: {reason}." for name in names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        yield f"Each of {len(names) - MOST_NAMED} more events: {reason}."
