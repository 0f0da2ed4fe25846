"""Who came: each person's first and last entry on each day, by the clock on the wall."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from fpedge.access.dates import iso, local, parse_end, parse_start
from fpedge.access.events import Event, Kind
from fpedge.admin.export import EVERYTHING, UNCERTAIN, csv_of, search_log
from fpedge.store import Location, log

COLUMNS = ("date", "user", "first", "last", "entries")
RELOCKING = timedelta(minutes=1)  # longer than any image takes to arrive after its opening


class Attendance(Struct, gc=False):
    """One person's openings on one day."""

    day: date
    user: str
    person: str | None  # their key
    earliest: str  # ISO 8601, in UTC
    latest: str
    first_certain: bool
    last_certain: bool
    entries: int = 1

    @property
    def first(self) -> datetime:
        return local(datetime.fromisoformat(self.earliest))

    @property
    def last(self) -> datetime:
        return local(datetime.fromisoformat(self.latest))

    def fields(self) -> dict[str, object]:
        """As programs see it."""
        return {
            "date": self.day.isoformat(),
            "user": self.user,
            "first": self.earliest,
            "last": self.latest,
            "first_certain": self.first_certain,
            "last_certain": self.last_certain,
            "entries": self.entries,
        }

    def cells(self, mark: str = UNCERTAIN) -> list[str]:
        """For `COLUMNS`. The mark follows a time that the device was not sure of."""
        first = f"{self.first.time()}{'' if self.first_certain else mark}"
        last = f"{self.last.time()}{'' if self.last_certain else mark}"
        return [self.day.isoformat(), self.user, first, last, str(self.entries)]


class Summary(NamedTuple):
    days: list[Attendance]  # by day, then by name
    lost: list[str]  # ranges of entries that are damaged
    away: list[str]  # members of the site whose entries are not among them


def attendance(
    location: Location, wanted: log.Filter = EVERYTHING, whole_site: bool = False
) -> Summary:
    """`wanted.events` is ignored, and `wanted.last` counts the summary's rows."""
    openings = replace(wanted, events=(Kind.OPENED, Kind.RELOCKED), last=0)
    if end := wanted.until:
        openings = replace(openings, until=iso(datetime.fromisoformat(end) + RELOCKING))
    events, lost, away = search_log(location, openings, whole_site)
    return Summary(summarise(events, end or "~")[-wanted.last :], lost, away)


def summarise(events: Sequence[Event], until: str = "~") -> list[Attendance]:
    days: dict[date, dict[str, Attendance]] = {}
    start = end = ""  # of the day at hand, which the next entry is most likely of too
    for event in _with_keys(_entries(events)):
        name, time, certain = event.user or "", event.time, event.certain
        if time >= until:
            continue
        if not start <= time < end:
            day = local(datetime.fromisoformat(time)).date()
            start, end = iso(parse_start(str(day))), iso(parse_end(str(day)))
            rows = days.setdefault(day, {})
        whose = event.person or name.casefold()
        if not (row := rows.get(whose)):
            rows[whose] = Attendance(day, name, event.person, time, time, certain, certain)
            continue
        row.entries += 1
        if time < row.earliest:
            row.earliest, row.first_certain = time, certain
        if time >= row.latest:
            row.latest, row.last_certain = time, certain
    return [
        row
        for day in sorted(days)
        for row in sorted(days[day].values(), key=lambda row: row.user.casefold())
    ]


def as_csv(days: Iterable[Attendance]) -> bytes:
    """Doubt has a column of its own, since a mark would turn a time into text."""
    rows = (
        [*one.cells(mark=""), "yes" if one.first_certain and one.last_certain else "no"]
        for one in days
    )
    return csv_of([*COLUMNS, "certain"], rows)


def _entries(events: Sequence[Event]) -> list[Event]:
    """The openings for a person, less each one that was locked again at its reader."""
    entries = []
    relocked = set()  # places and people, whose last opening before this point does not count
    for event in reversed(events):
        if event.event is Kind.RELOCKED:
            relocked.add((event.where, event.user))
        elif event.event is not Kind.OPENED or not event.user or _is_of_verify(event):
            continue
        elif relocked and (event.where, event.user) in relocked:
            relocked.remove((event.where, event.user))
        else:
            entries.append(event)
    return entries[::-1]


def _is_of_verify(event: Event) -> bool:
    """The first release logged a match by `fpedge verify` as an opening."""
    return event.where == "verify" or (event.where or "").endswith(": verify")


def _with_keys(events: list[Event]) -> list[Event]:
    """A door of the first release gives only names, so those take their keys from other doors."""
    if all(event.person for event in events):
        return events
    keys = {(event.user or "").casefold(): event.person for event in events if event.person}
    return [
        event if event.person else replace(event, person=keys.get((event.user or "").casefold()))
        for event in events
    ]
