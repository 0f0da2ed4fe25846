"""Who opened what, and every change: numbered entries, in sealed pages.

The store's authenticated list of pages is the log's chain. Without the key, no page can be
changed, dropped or put back unnoticed; with it, a page can be rewritten to erase a person.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from typing import Any

from fpedge.errors import LostError
from fpedge.names import person_key, same_name
from fpedge.store.clock import Clock
from fpedge.store.contents import Store

LOG, DAYS = "log", "log days"
PAGE, MOST_PAGES = 100, 500
USUAL_DAYS = 90


@dataclass(frozen=True)
class Entry:
    event: str
    time: str  # ISO 8601, in UTC
    certain: bool  # of the time
    user: str | None = None
    finger: str | None = None
    where: str | None = None  # the door and its reader, or who made a change
    detail: str | None = None
    number: int = 0  # given when it is written

    @classmethod
    def at(cls, clock: Clock, event: str, **about: Any) -> "Entry":
        now = clock.now()
        return cls(event, now.time.isoformat(timespec="seconds"), now.trusted, **about)

    def is_about(self, user: str) -> bool:
        return bool(self.user and same_name(self.user, user))


@dataclass(frozen=True)
class Filter:
    user: str | None = None
    events: tuple[str, ...] = ()
    since: str | None = None  # ISO 8601, in UTC
    until: str | None = None
    last: int = 0  # only so many, the newest; 0 is all

    def passes(self, entry: Entry) -> bool:
        return (
            (not self.user or entry.is_about(self.user))
            and (not self.events or entry.event in self.events)
            and (self.since or "") <= entry.time < (self.until or "~")
        )


def search(store: Store, wanted: Filter) -> tuple[list[Entry], list[str]]:
    """The entries, oldest first, and the ranges of numbers that were tampered with."""
    lost: list[str] = []
    store.count_rows()
    return list(filter(wanted.passes, entries(store, lost)))[-wanted.last :], lost


def note_change(store: Store, event: str, **about: str | None) -> None:
    append(store, [Entry.at(Clock.of(store), event, where=store.actor, **about)])


def append(store: Store, entries: Iterable[Entry]) -> None:
    first, page = 1, []
    if names := _names(store):
        try:
            first, page = int(names[-1]), _page(store, names[-1])
        except LostError:  # it stays, to be reported
            first = int(names[-1]) + PAGE
    number = page[-1].number + 1 if page else first
    for offset, entry in enumerate(entries):
        if number + offset >= first + PAGE:
            _keep(store, first, page)
            first, page = number + offset, []
        page.append(replace(entry, number=number + offset))
    _keep(store, first, page)
    Clock.of(store).mark(store)
    expire(store)


def expire(store: Store) -> None:
    names, last = _names(store), _last_expired(store)
    for name in names[:-MOST_PAGES]:
        store.drop(LOG, name)
    for name in (name for name in names[-MOST_PAGES:] if int(name) <= last):
        if name != names[-1] and int(name) + PAGE <= last + 1:
            store.drop(LOG, name)
        elif (page := _page(store, name))[0].number <= last and page[0].time:
            kept = [entry for entry in page if entry.number > last]
            _keep(store, int(name), kept or [_marker(page[-1])])


def entries(store: Store, lost: list[str]) -> Iterator[Entry]:
    """Oldest first."""
    last = _last_expired(store)
    return (entry for entry in _all(store, lost) if entry.number > last)


def erase(store: Store, user: str) -> int:
    """The entries keep their number, time and event."""
    count = 0
    for name in _names(store):
        page, before = _page(store, name), count
        for place, entry in enumerate(page):
            if entry.is_about(user) or f"of {person_key(user)}'" in (entry.detail or ""):
                page[place] = replace(entry, user=None, finger=None, detail="erased")
                count += 1
        if count > before:
            _keep(store, int(name), page)
    return count


def _all(store: Store, lost: list[str]) -> Iterator[Entry]:
    """What fails authentication is described in `lost`."""
    for name in _names(store):
        try:
            yield from _page(store, name)
        except LostError:
            lost.append(f"{int(name)} to {int(name) + PAGE - 1}")


def _last_expired(store: Store) -> int:
    """An entry from before the clock was set only looks old, so it goes with the next sure one."""
    clock, last = Clock.of(store), 0
    now = clock.now()
    limit = (now.time - timedelta(store.fact(DAYS, USUAL_DAYS))).isoformat(timespec="seconds")
    for entry in takewhile(lambda entry: entry.time < limit, _all(store, [])):
        if entry.certain or not (now.trusted or clock.tick):
            last = entry.number
    return last


def _marker(last: Entry) -> Entry:
    """Holds the count when every entry has expired."""
    return Entry("expired", "", True, number=last.number)


def _names(store: Store) -> list[str]:
    return sorted(store.names(LOG), key=int)


def _page(store: Store, name: str) -> list[Entry]:
    return [Entry(*fields) for fields in store.fact(name, kind=LOG)]


def _keep(store: Store, first: int, page: list[Entry]) -> None:
    store.keep(str(first), [list(vars(entry).values()) for entry in page], LOG)
