"""Read a roster: what each heading means, and what each row asks for."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import IO, Any, NamedTuple

from fpedge.access.dates import parse_end, parse_start
from fpedge.access.names import clean_groups, clean_name, fold_id, fold_name
from fpedge.admin.changes import Changes
from fpedge.errors import InputError
from fpedge.system.spreadsheets import Sheet

MOST_PEOPLE = 100_000
IGNORE = "ignore"
HEADINGS = {  # for each meaning, the other headings that have it
    "id": "member id, member no, member number, membership id, membership no, membership number",
    "name": "full name, member name",
    "first name": "given name, forename",
    "last name": "family name, surname",
    "groups": "group",
    "from": "valid from, start, starts, start date, access from",
    "until": "valid until, valid to, expires, expiry, expiry date, expiration date, end, end date",
    "schedule": "",
    "suspended": "suspend, disabled, blocked",
    "active": "enabled",
}
# Words that make a heading look like a limit, which must not be dropped without a word.
LIMIT = re.compile(
    r"suspen|disab|block|\bbann?(ed)?\b|barred|revok|lock|status|standing|activ(e|at)|enabl|valid"
    r"|expir|until|\bend(s|ing)?\b|start|\bfrom\b|group|schedul|access|allow|permi(t|ss)|denied"
    r"|\bdoors?\b|hours|laps|cancel|terminat|\bleft\b|leav|\bpaid\b|overdue"
    r"|sperr|gültig|ablauf|aktiv|gruppe|\bbis\b|bloqu|statut|actif|estado|caduc"
)
YES = ("yes", "y", "true", "1", "x", "ja", "wahr", "oui", "vrai")
NO = ("no", "n", "false", "0", "nein", "falsch", "non", "faux")
SUSPENDED = ("suspended", "disabled", "blocked", "inactive", "expired", "lapsed", "cancelled")
ACTIVE = ("active", "enabled", "current")
CLEARED = ("none", "never", "9999-12-31")
WITH_MONTHS_NAMED = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")

_DATE = re.compile(r"(\d{1,4})([-./])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?)(:\d\d(?::\d\d)?))?", re.ASCII)


class Row(NamedTuple):
    line: int
    name: str | None
    member_id: str | None
    limits: Changes  # an empty cell changes nothing
    suspended: bool | None


@dataclass(frozen=True)
class Roster:
    source: str
    rows: list[Row]
    unused: list[str]  # headings


def read_roster(
    file: IO[bytes],
    source: str,
    told: Mapping[str, str] = {},
    encoding: str | None = None,
    pause: Callable[[], None] = lambda: None,
) -> Roster:
    """`told` gives the meaning of headings: one of HEADINGS, or IGNORE.

    `pause` is called between rows.
    """
    meanings = {
        _plain(one): key for key, text in HEADINGS.items() for one in (key, *text.split(","))
    }
    for heading, meaning in told.items():
        if not (known := IGNORE if meaning.strip() == IGNORE else meanings.get(_plain(meaning))):
            raise InputError(f"{meaning!r} is not a column. Use {', '.join(HEADINGS)} or {IGNORE}.")
        meanings[_plain(heading)] = known
    meanings.pop("", None)

    def is_heading(cells: list[str]) -> bool:
        found = {meanings.get(_plain(cell)) for cell in cells}
        return bool(found & {"id", "name"}) or found >= {"first name", "last name"}

    sheet = Sheet(file, source, is_heading, "name, or id", encoding)
    if absent := sorted({*map(_plain, told)} - {*map(_plain, sheet.headings)}):
        raise InputError(f"{source} has no column like {absent[0]!r}. Check --column.")
    columns, unused = _columns(sheet, meanings)
    rows: dict[tuple[str, str], Row] = {}
    limits: dict[tuple[str, ...], tuple[Changes, bool | None]] = {}  # many rows have the same
    for line, cells in sheet.rows():
        pause()
        given = {key: cells[at] for key, at in columns.items() if at < len(cells) and cells[at]}
        try:
            name, member_id = _identity(given)
            own = tuple(given.get(key, "") for key in LIMITS)
            if own not in limits:
                limits[own] = _limits(given)
            who = ("id", fold_id(member_id)) if member_id else ("name", fold_name(name or ""))
            if who in rows:
                raise InputError(duplicate(member_id or name, source, rows[who].line))
            if len(rows) == MOST_PEOPLE:
                raise InputError(f"a roster has up to {MOST_PEOPLE:,} people. Split it.")
        except InputError as error:
            raise sheet.mistake(line, f"{error} Nothing was changed.") from error
        rows[who] = Row(line, name, member_id, *limits[own])
    return Roster(source, list(rows.values()), unused)


def parse_meanings(given: Collection[str]) -> dict[str, str]:
    """`told` for `read_roster`, from such as `Status=active`."""
    if not all("=" in one for one in given):
        raise InputError("write it as 'HEADING=MEANING', such as 'Status=active'.")
    return {heading: meaning for heading, _, meaning in (one.rpartition("=") for one in given)}


def clean_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise InputError(f"{name!r} is not an encoding. Name one such as cp1252.") from None
    return name


def duplicate(who: str | None, source: str, line: int) -> str:
    return f"{who} is also on {source}, line {line}. Give each person one row."


def _columns(sheet: Sheet, meanings: Mapping[str, str]) -> tuple[dict[str, int], list[str]]:
    """Where each meaning's column is, and the headings that are not used."""
    columns: dict[str, int] = {}
    unused = []
    for at, heading in enumerate(sheet.headings):
        meaning = meanings.get(_plain(heading))
        if not meaning and LIMIT.search(re.sub(r"[\W_]+", " ", heading.lower())):
            raise InputError(
                f"{sheet.name} has the column {heading[:60]!r}, which looks like a limit. Say what "
                f"it is with --column '{heading[:60]}=MEANING', where that is one of "
                f"{', '.join(LIMITS)} or {IGNORE}. Nothing was changed."
            )
        if not meaning or meaning == IGNORE:
            unused.append(heading)
        elif meaning in columns:
            raise InputError(
                f"{sheet.name} has two columns for {meaning}: {sheet.headings[columns[meaning]]} "
                f"and {heading}. Remove one, or add --column 'HEADING={IGNORE}'."
            )
        else:
            columns[meaning] = at
    if "name" in columns and "first name" in columns and "last name" not in columns:
        columns["last name"] = columns.pop("name")  # beside a first name, `name` is the surname
    elif "name" in columns and "last name" in columns and "first name" not in columns:
        columns["first name"] = columns.pop("name")
    elif "name" in columns:
        parts = [key for key in ("first name", "last name") if key in columns]
        unused += [sheet.headings[columns.pop(key)] for key in parts]
    return columns, [heading for heading in unused if heading]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _identity(given: Mapping[str, str]) -> tuple[str | None, str | None]:
    name = given.get("name") or " ".join(filter(None, map(given.get, ("first name", "last name"))))
    member_id = given.get("id", "")
    if not (name or member_id):
        raise InputError("it has no name. Give it one, or remove the row.")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", member_id, re.IGNORECASE):
        raise InputError(f"the spreadsheet has rounded the id to {member_id}. Format ids as text.")
    return (clean_name(name) if name else None), (clean_name(member_id) if member_id else None)


def _limits(given: Mapping[str, str]) -> tuple[Changes, bool | None]:
    fields = {field: read(given[key]) for key, (field, read) in LIMITS.items() if key in given}
    said = [fields.pop(field) for field in ("suspended", "inactive") if field in fields]
    return Changes(**fields), any(said) if said else None


@lru_cache(maxsize=4096)
def _iso_date(text: str) -> str:
    """A spreadsheet's date as ISO 8601. Midnight is how it writes a date that has no time."""
    if not (match := _DATE.fullmatch(text)):
        for form in WITH_MONTHS_NAMED:
            with suppress(ValueError):
                return datetime.strptime(text, form).date().isoformat()
        return text
    first, mark, middle, last, hour, minutes = match.groups()
    year, month, day = (first, middle, last) if len(first) == 4 else (last, middle, first)
    if len(first) < 4 and mark != ".":  # with dots, the day comes first everywhere
        if max(int(day), int(month)) <= 12 and int(day) != int(month):
            raise InputError(f"{text!r} could be either of two days. Write it as 2027-03-31.")
        month, day = sorted((month, day), key=int)
    if len(year) < 4:
        raise InputError(f"{text!r} does not say which part is the year. Write it as 2027-03-31.")
    has_time = hour and (hour + minutes).strip("0:")
    return f"{year}-{month:0>2}-{day:0>2}" + (f" {hour:0>2}{minutes}" if has_time else "")


def _date(parse: Callable[[str], datetime]) -> Callable[[str], datetime | None]:
    return lambda text: None if _iso_date(text).lower() in CLEARED else parse(_iso_date(text))


def _suspended(text: str, when_yes: bool = True) -> bool:
    if (word := text.lower()) in YES + NO:
        return (word in YES) == when_yes
    if word not in SUSPENDED + ACTIVE:
        raise InputError(f"{text[:40]!r} does not say whether they are suspended. Write yes or no.")
    return word in SUSPENDED


LIMITS: dict[str, tuple[str, Callable[[str], Any]]] = {  # each one's field, and how it is read
    "groups": ("groups", clean_groups),
    "from": ("start", _date(parse_start)),
    "until": ("end", _date(parse_end)),
    "schedule": ("schedule", lambda text: None if text.lower() in CLEARED else clean_name(text)),
    "suspended": ("suspended", _suspended),
    "active": ("inactive", lambda text: _suspended(text, when_yes=False)),
}
