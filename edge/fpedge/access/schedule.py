"""Weekly hours, as people write them, by the clock on the wall."""

import re
from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from fpedge.errors import InputError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
DAY, WEEK = 24 * 60, 7 * 24 * 60
HOLIDAYS = 7  # in place of a day of the week
LOST_HOLIDAYS = "lost"  # stands among the holidays' keys when they are not known
WHOLE_WEEK = (1 << WEEK) - 1
LONGEST = 1000
EXAMPLE = "mon-fri 08:00-18:00; sat,sun 22:00-02:00"

_DASH = r" ?[-\u2010-\u2015] ?"
_CLOCK = r"(\d{1,2})(?:[:.](\d\d))?"
_HOURS = re.compile(f"{_CLOCK}{_DASH}{_CLOCK}", re.ASCII)
_DAYS = re.compile(f"([a-z]+)(?:{_DASH}([a-z]+))?")
_TOKEN = re.compile(f"{_HOURS.pattern}|{_DAYS.pattern}|[^ ,]", re.ASCII)


class Window(NamedTuple):
    day: int  # from Monday; or HOLIDAYS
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
def weekly_minutes(hours: str, on_holiday: bool = False, after_holiday: bool = False) -> int:
    """A bit for each minute of the week that the hours take in, from Monday's first.

    The flags say whether each day is taken to be a holiday, and whether the day before it is.
    """
    week = holiday = 0
    for day, start, length in parse_schedule(hours):
        if day == HOLIDAYS:
            holiday |= ((1 << length) - 1) << start
        else:
            week |= ((1 << length) - 1) << (day * DAY + start)
    week = (week | week >> WEEK) & WHOLE_WEEK  # Sunday night runs into Monday
    own, past_midnight = _daily(holiday % (1 << DAY)), _daily(holiday >> DAY)
    if on_holiday:
        return own | (past_midnight if after_holiday else past_midnight & week)
    return week | past_midnight if after_holiday else week


def covers(hours: str, holidays: Collection[str], local: datetime) -> bool:
    return bool(_minutes_of(local.date(), hours, holidays) >> (local.hour * 60 + local.minute) & 1)


def end_of_hours(hours: str, holidays: Collection[str], local: datetime) -> datetime | None:
    """The first minute on the wall, from `local`, that the hours leave out; if within a week."""
    midnight, since = datetime.combine(local, datetime.min.time()), local.hour * 60 + local.minute
    for day in (midnight + timedelta(days) for days in range(8)):
        bits = _minutes_of(day.date(), hours, holidays)
        for minute in range(since, DAY):
            if not bits >> minute & 1:
                return day + timedelta(minutes=minute)
        since = 0
    return None


def names_holidays(hours: str) -> bool:
    return any(window.day == HOLIDAYS for window in parse_schedule(hours))


def is_holiday(day: date, holidays: Collection[str]) -> bool:
    text = day.isoformat()
    return any(key[:10] <= text <= key[-10:] for key in holidays)


def _minutes_of(day: date, hours: str, holidays: Collection[str]) -> int:
    if LOST_HOLIDAYS in holidays:
        return 0
    flags = is_holiday(day, holidays), is_holiday(day - timedelta(1), holidays)
    return (weekly_minutes(hours, *flags) >> day.weekday() * DAY) % (1 << DAY)


def _daily(minutes: int) -> int:
    return sum(minutes << day * DAY for day in range(7))


@lru_cache(maxsize=1024)
def describe_hours(hours: str) -> str:
    """What was understood, such as `Mon-Fri 22:00 to 05:00 next day`."""
    days: dict[tuple[int, int], set[int]] = {}
    for day, start, length in parse_schedule(hours):
        days.setdefault((start, length), set()).add(day)
    return "; ".join(f"{_name_days(own)} {_name_span(*span)}" for span, own in days.items())


def _name_days(days: set[int]) -> str:
    week = sorted(days - {HOLIDAYS})
    names = [DAYS[day][:3].title() for day in week]
    if len(week) > 2 and week[-1] - week[0] < len(week):
        names = [f"{names[0]}-{names[-1]}"]
    if HOLIDAYS in days:
        names.append("holidays")
    return ", ".join(names)


def _name_span(start: int, length: int) -> str:
    if length == DAY:
        return "all day"
    end, suffix = start + length, ""
    if end > DAY:
        end, suffix = end - DAY, " next day"
    return f"{start // 60:02}:{start % 60:02} to {end // 60:02}:{end % 60:02}{suffix}"


def _days(token: str) -> list[int]:
    if token in ("holiday", "holidays"):
        return [HOLIDAYS]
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
