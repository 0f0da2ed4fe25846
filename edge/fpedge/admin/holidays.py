"""Add, list and delete holidays."""

import re
from collections.abc import Iterable
from datetime import date

from fpedge.access.model import Holiday
from fpedge.access.names import clean_name
from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.errors import InputError, NotFoundError
from fpedge.store import Location, Repository
from fpedge.store.contents import HOLIDAY

MOST_HOLIDAYS = 2000
LONGEST_DAYS = 366
YEARS = range(2000, 2200)
UNKNOWN = (
    "the list of holidays was lost, so every schedule is shut. Add them again, and then run "
    f"`fpedge holiday delete {LOST_HOLIDAYS}`."
)
_DAY = r"\d{4}-\d\d-\d\d"
_DAYS = re.compile(rf"({_DAY})(?:\s*(?:\.\.\.?|/|to|--?|[\u2013\u2014])\s*({_DAY}))?", re.ASCII)


def parse_holiday(days: str, name: str = "") -> Holiday:
    """A date, or a first and a last one."""
    match = _DAYS.fullmatch(days.strip())
    try:
        if not match:
            raise ValueError
        first, last = date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])
    except ValueError:
        raise InputError(
            f"{days[:40]!r} is not a date or a range. Write 2027-12-25, or 2027-12-24..2027-12-26."
        ) from None
    return Holiday(first, last, clean_name(name) if name.strip() else "")


def holiday_fields(holiday: Holiday) -> dict[str, str | None]:
    days = {"first": str(holiday.first), "last": str(holiday.last)}
    return {"holiday": holiday.key, **days, "name": holiday.name or None}


def list_holidays(location: Location) -> list[Holiday]:
    """By date."""
    return location.read(holidays_in)


def holidays_in(store: Repository) -> list[Holiday]:
    """One whose name is lost is still there."""
    named, keys = store.all_of(HOLIDAY, Holiday), store.restrictions(HOLIDAY) or ()
    return [
        named[key] if key in named and named[key].key == key else parse_holiday(key)
        for key in sorted(keys)
        if _DAYS.fullmatch(key)
    ]


def add_holidays(location: Location, holidays: Iterable[Holiday]) -> list[Holiday]:
    """All or none. Returns those that were new, or have a new name."""
    wanted = {holiday.key: _checked(holiday) for holiday in holidays}
    with location.open(write=True) as store:
        if len({*store.listed(HOLIDAY), *wanted}) > MOST_HOLIDAYS:
            raise InputError(f"there can be up to {MOST_HOLIDAYS:,} holidays. Delete past ones.")
        known = store.all_of(HOLIDAY, Holiday)
        new = [
            holiday
            for key, holiday in wanted.items()
            if key not in known or holiday.name not in ("", known[key].name)
        ]
        for holiday in new:
            store.save_holiday(holiday)
    return new


def delete_holiday(location: Location, key: str) -> None:
    """`key` is its date or its range, as it is listed."""
    key = key if key == LOST_HOLIDAYS else parse_holiday(key).key
    with location.open(write=True) as store:
        if not store.has(HOLIDAY, key):
            raise NotFoundError(
                f"there is no holiday {key}. Name one as `fpedge holiday` lists it."
            )
        store.delete_holiday(key)


def _checked(holiday: Holiday) -> Holiday:
    if holiday.last < holiday.first:
        raise InputError(f"the holiday {holiday.key} ends before it begins. Check the two dates.")
    if holiday.first.year not in YEARS or (holiday.last - holiday.first).days >= LONGEST_DAYS:
        raise InputError(
            f"the holiday {holiday.key} is too far off, or over a year long. Check its dates."
        )
    return holiday
