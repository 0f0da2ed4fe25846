"""Set many people's groups, expiry, schedule and suspension from a spreadsheet."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from fpedge.errors import InputError
from fpedge.names import clean_name, person_key
from fpedge.schedule import parse_end
from fpedge.sheets import read_sheet
from fpedge.store import Store
from fpedge.store.people import Access, access_of, clean_groups
from fpedge.workflows.access import Terms, change_access

YES = ("yes", "y", "true", "1", "x", "ja", "wahr", "oui", "vrai", "suspended")
NO = ("no", "n", "false", "0", "nein", "falsch", "non", "faux", "active")
CLEARED = ("none", "never")
WITH_MONTHS_NAMED = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
ALIASES = {"group": "groups", "expires": "until", "expiry": "until", "disabled": "suspended"}

_DATE = re.compile(r"(\d{1,4})([-./])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?)(:\d\d(?::\d\d)?))?", re.ASCII)


@dataclass(frozen=True)
class Change:
    user: str
    before: Access | None  # None if they are not enrolled, and so were left out
    after: Access | None


def read_roster(path: Path) -> list[tuple[str, str, Terms]]:
    """Where each row is, whose it is, and its terms. An empty cell changes nothing."""
    found: dict[str, tuple[str, str, Terms]] = {}
    for line, row in read_sheet(path, ["name"], ALIASES):
        place = f"{path}, line {line}"
        if not row.keys() & COLUMNS.keys():
            raise InputError(f"{path} needs one of the columns {', '.join(COLUMNS)}.")
        try:
            name = clean_name(row["name"])
            limits = {
                key: read(row[title]) for title, (key, read) in COLUMNS.items() if row.get(title)
            }
            if earlier := found.get(person_key(name)):
                raise InputError(f"{name} is also on {earlier[0]}. Give each person one row.")
        except InputError as error:
            raise InputError(f"{place}: {error} Nothing was changed.") from error
        found[person_key(name)] = place, name, Terms(limits)
    return list(found.values())


def apply_roster(store: Store, rows: list[tuple[str, str, Terms]]) -> list[Change]:
    """An error must end the transaction, so that no row is kept."""
    changes = []
    for place, user, terms in rows:
        if not store.fingers_of(user):
            changes.append(Change(user, None, None))
            continue
        before = access_of(store, user)
        try:
            change_access(store, user, terms)
        except InputError as error:
            raise InputError(f"{place}: {error} Nothing was changed.") from error
        changes.append(Change(user, before, access_of(store, user)))
    return changes


def _until(text: str) -> str | None:
    if text.lower() in CLEARED:
        return None
    for form in WITH_MONTHS_NAMED:
        with suppress(ValueError):
            text = datetime.strptime(text, form).date().isoformat()
    if not (match := _DATE.fullmatch(text)):
        return parse_end(text)
    first, mark, middle, last, hour, minutes = match.groups()
    year, month, day = (first, middle, last) if len(first) == 4 else (last, middle, first)
    if len(first) < 4 and mark != ".":  # with dots, the day comes first everywhere
        if max(int(day), int(month)) <= 12 and int(day) != int(month):
            raise InputError(f"{text!r} could be either of two days. Write it as 2027-03-31.")
        month, day = sorted((month, day), key=int)
    if len(year) < 4:
        raise InputError(f"{text!r} does not say which part is the year. Write it as 2027-03-31.")
    return parse_end(f"{year}-{month:0>2}-{day:0>2}" + (f" {hour:0>2}{minutes}" if hour else ""))


def _suspended(text: str) -> bool:
    if text.lower() not in YES + NO:
        raise InputError(f"{text[:40]!r} does not say whether they are suspended. Write yes or no.")
    return text.lower() in YES


COLUMNS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "groups": ("groups", clean_groups),
    "until": ("until", _until),
    "schedule": ("schedule", lambda text: None if text.lower() in CLEARED else clean_name(text)),
    "suspended": ("disabled", _suspended),
}
