"""A schedule's hours as a form has them: periods, each with its days, and a week's grid."""

from itertools import groupby
from typing import NamedTuple

from werkzeug.datastructures import MultiDict

from fpedge.access.schedule import DAY, DAYS, HOLIDAYS, parse_schedule, weekly_minutes
from fpedge.errors import InputError

DAY_WORDS = (*(day[:3] for day in DAYS), "holidays")  # as hours are typed, by a day's number
DAY_NAMES = (*(day.title() for day in DAYS), "Holidays")


class Period(NamedTuple):
    """It runs past midnight if it ends before it starts, and all day if both are 00:00."""

    days: frozenset[int] = frozenset()
    start: str = ""
    end: str = ""


USUAL = Period(frozenset(range(5)), "09:00", "17:00")


def periods_of(hours: str) -> list[Period]:
    days: dict[tuple[int, int], set[int]] = {}
    for day, start, length in parse_schedule(hours):
        days.setdefault((start, start + length), set()).add(day)
    return [Period(frozenset(own), *map(_clock, span)) for span, own in days.items()]


def read_hours(form: MultiDict[str, str]) -> str:
    """The form's periods, as hours are typed. One with neither days nor times is left out."""
    clauses = []
    for number in form.getlist("period"):
        days = [word for word in DAY_WORDS if word in form.getlist(f"days-{number}")]
        start, end = form.get(f"start-{number}", ""), form.get(f"end-{number}", "")
        if not days:
            continue
        if not (start and end):
            raise InputError("a period has days, but lacks a time. Say when it starts and ends.")
        if start == end != "00:00":
            raise InputError(
                f"a period starts and ends at {start}. For a whole day, use 00:00 to 00:00."
            )
        clauses.append(f"{','.join(days)} {start}-{'24:00' if end == '00:00' else end}")
    if not clauses:
        raise InputError("the schedule has no hours. Mark some on the grid, or tick a day.")
    return "; ".join(clauses)


def spans_of(hours: str) -> list[list[tuple[int, int]]]:
    """For each day, and then for holidays, the first minute and the length of each open span."""
    week = weekly_minutes(hours)
    days = [week >> day * DAY for day in range(HOLIDAYS)]
    return [_spans(bits) for bits in (*days, weekly_minutes(hours, on_holiday=True))]


def _spans(bits: int) -> list[tuple[int, int]]:
    spans, minute = [], 0
    for digit, run in groupby(f"{bits % (1 << DAY):0{DAY}b}"[::-1]):
        length = len(list(run))
        if digit == "1":
            spans.append((minute, length))
        minute += length
    return spans


def _clock(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"
