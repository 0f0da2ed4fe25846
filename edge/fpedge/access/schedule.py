"""Weekly hours, as people write them, by the clock on the wall."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from fpedge.errors import InputError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
DAY, WEEK = 24 * 60, 7 * 24 * 60
LONGEST = 1000
EXAMPLE = "mon-fri 08:00-18:00; sat,sun 22:00-02:00"

_DASH = r" ?[-\u2010-\u2015] ?"
_CLOCK = r"(\d{1,2})(?:[:.](\d\d))?"
_HOURS = re.compile(f"{_CLOCK}{_DASH}{_CLOCK}", re.ASCII)
_DAYS = re.compile(f"([a-z]+)(?:{_DASH}([a-z]+))?")
_TOKEN = re.compile(f"{_HOURS.pattern}|{_DAYS.pattern}|[^ ,]", re.ASCII)


class Window(NamedTuple):
    day: int  # from Monday
    start: int  # minutes
    length: int


def parse_schedule(text: str) -> list[Window]:
    """Days, then their hours; days with no hours are whole. A window may run past midnight."""
    if len(text) > LONGEST:
        raise InputError(f"the schedule is too long. Use up to {LONGEST} characters.")
    windows: list[Window] = []
    for clause in re.split(r"[;\n]", text.lower()):
        days: list[int] = []
        timed = False
        for token in (match[0] for match in _TOKEN.finditer(" ".join(clause.split()))):
            if (hours := _HOURS.fullmatch(token)) and days:
                windows += [Window(day, *_span(hours)) for day in days]
                timed = True
            else:
                days, timed = [*([] if timed else days), *_days(token)], False
        windows += [] if timed else [Window(day, 0, DAY) for day in days]
    if not windows:
        raise InputError(f"the schedule names no day. Write it as: {EXAMPLE}")
    return windows


@lru_cache(maxsize=1024)
def weekly_minutes(hours: str) -> int:
    """A bit for each minute of the week that the hours take in, from Monday's first."""
    bits = 0
    for day, start, length in parse_schedule(hours):
        bits |= ((1 << length) - 1) << (day * DAY + start)
    return (bits | bits >> WEEK) & ((1 << WEEK) - 1)  # Sunday night runs into Monday


def covers(hours: str, local: datetime) -> bool:
    minute = local.weekday() * DAY + local.hour * 60 + local.minute
    return bool(weekly_minutes(hours) >> minute & 1)


@lru_cache(maxsize=1024)
def describe_hours(hours: str) -> str:
    """What was understood, such as `Mon-Fri 22:00 to 05:00 next day`."""
    days: dict[tuple[int, int], set[int]] = {}
    for day, start, length in parse_schedule(hours):
        days.setdefault((start, length), set()).add(day)
    return "; ".join(f"{_name_days(own)} {_name_span(*span)}" for span, own in days.items())


def _name_days(days: set[int]) -> str:
    names = [DAYS[day][:3].title() for day in sorted(days)]
    if len(days) > 2 and max(days) - min(days) < len(days):
        return f"{names[0]}-{names[-1]}"
    return ", ".join(names)


def _name_span(start: int, length: int) -> str:
    if length == DAY:
        return "all day"
    end, suffix = start + length, ""
    if end > DAY:
        end, suffix = end - DAY, " next day"
    return f"{start // 60:02}:{start % 60:02} to {end // 60:02}:{end % 60:02}{suffix}"


def _days(token: str) -> list[int]:
    if match := _DAYS.fullmatch(GROUPS.get(token, token)):
        ends = [
            next((n for n, day in enumerate(DAYS) if len(word) > 1 and day.startswith(word)), None)
            for word in (match[1], match[2] or match[1])
        ]
        if ends[0] is not None and ends[1] is not None:
            return [(ends[0] + n) % 7 for n in range((ends[1] - ends[0]) % 7 + 1)]
    raise InputError(f"the schedule has {token!r} where a day is due. Write it as: {EXAMPLE}")


def _span(match: re.Match[str]) -> tuple[int, int]:
    hour, minute, end_hour, end_minute = (int(part or 0) for part in match.groups())
    start, end = 60 * hour + minute, 60 * end_hour + end_minute
    if start >= DAY or end > DAY or max(minute, end_minute) > 59 or start == end:
        raise InputError(f"{match[0]!r} is not a span of hours. Write it as 08:00-18:00.")
    if end < start and end_hour and max(hour, end_hour) <= 12 and len(match[3]) == 1:
        raise InputError(
            f"{match[0]!r} could end today or tomorrow. Use the 24-hour clock, as 09:00-17:00."
        )
    return start, (end - start) % DAY or DAY
