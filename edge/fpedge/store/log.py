"""Who opened what, and every change: numbered entries, in sealed pages.

The store's authenticated list of pages is the log's chain. Without the key, no page can be
changed, dropped or put back unnoticed; with it, a page can be rewritten to erase a person.
The page that is being filled is kept apart, so that an entry does not rewrite that list.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import takewhile

from msgspec import Struct, json
from msgspec.structs import replace

from fpedge.access.dates import iso
from fpedge.access.events import SIGHTINGS, Event
from fpedge.access.names import fold_name
from fpedge.errors import LostError
from fpedge.store import settings
from fpedge.store.clock import MARK, MARK_SECONDS, Clock
from fpedge.store.contents import Contents
from fpedge.store.settings import RECENT

LOG = "log"  # the kind of a full page, and the name of the one that is being filled
PAGE, MOST_PAGES = 25, 2000

_PAGE = json.Decoder(list[Event])


class Tail(Struct):
    """The page that is being filled."""

    number: int  # of the next entry
    events: list[Event]


class Filter(Struct, frozen=True):
    user: str | None = None
    events: tuple[str, ...] = ()
    since: str | None = None  # ISO 8601, in UTC
    until: str | None = None
    last: int = 0  # only so many, the newest; 0 is all
    person: str | None = None  # the key of `user`, where that name is someone's


def append(store: Contents, events: Iterable[Event]) -> None:
    tail = _tail(store)
    for event in events:
        tail.events.append(replace(event, number=tail.number))
        if tail.number % PAGE == 0:
            write_page(store, tail.events)
            tail.events = []
        tail.number += 1
    store.set_value(RECENT, LOG, tail)
    store.before_commit(LOG, lambda: _keep_time(store))


def search(store: Contents, wanted: Filter) -> tuple[list[Event], list[str]]:
    """The entries, oldest first, and the ranges of numbers that were tampered with."""
    lost: list[str] = []
    store.count_rows()
    last = _last_expired(store)
    events = [event for event in _events(store, lost) if event.number > last]
    names = names_in(store, events)
    keys = keys_named(store, names, wanted.user, wanted.person) if wanted.user else None
    found = [
        event
        for event in events
        if (keys is None or event.person in keys)
        and (not wanted.events or event.event in wanted.events)
        and (wanted.since or "") <= event.time < (wanted.until or "~")
    ]
    return [_renamed(event, names) for event in found[-wanted.last :]], lost


def all_events(store: Contents) -> Iterator[Event]:
    """Every entry that can be read, oldest first, those that are due to expire too."""
    return _events(store, [])


def names_in(store: Contents, events: Iterable[Event] | None = None) -> dict[str, str]:
    """By key, everyone in the log: their name now, or their last one if they were deleted."""
    logged = {e.person: e.user for e in events or all_events(store) if e.person and e.user}
    labels = {key: store.directory.label(key) for key in logged}
    return {key: label.name if label else logged[key] for key, label in labels.items()}


def keys_named(store: Contents, names: dict[str, str], name: str, key: str | None) -> set[str]:
    """Whose entries `name` stands for: the person with that key, and deleted namesakes."""
    alike = {other for other, own in names.items() if fold_name(own) == fold_name(name)}
    if key:
        return {key} | {other for other in alike if not store.directory.label(other)}
    return {other for other in alike if names[other].casefold() == name.casefold()} or alike


def last_seen(store: Contents) -> dict[str, str]:
    """By key, when each person's finger was last recognised here."""
    return store.setting(settings.LAST_SEEN) | _sightings(all_events(store))


def erase(store: Contents, keys: set[str]) -> int:
    """Take those people out, and return from how many entries. Those keep their time and kind."""
    names = names_in(store)
    # The first release's entries about a damaged record name its person.
    mentions = [
        f"{mark}{names[k].casefold()}'" for k in keys & names.keys() for mark in ("of ", "'")
    ]

    def is_theirs(event: Event) -> bool:
        return event.person in keys or any(text in (event.detail or "") for text in mentions)

    def erased(event: Event) -> Event:
        if not is_theirs(event):
            return event
        return replace(event, user=None, person=None, finger=None, detail="erased")

    count = sum(map(is_theirs, all_events(store)))
    _change_pages(store, lambda events: list(map(erased, events)))
    if alarm := store.setting(settings.ALARM):
        store.set_setting(settings.ALARM, erased(alarm))
    if unsent := store.setting(settings.UNSENT_ALARMS):
        store.set_setting(settings.UNSENT_ALARMS, list(map(erased, unsent)))
    if keys & (seen := store.setting(settings.LAST_SEEN)).keys():
        store.set_setting(settings.LAST_SEEN, {k: at for k, at in seen.items() if k not in keys})
    store.drop_snapshots()
    return count


def expire(store: Contents) -> None:
    """Drop the entries that are too old, or too many."""
    names, last = _names(store), _last_expired(store)
    if len(names) > MOST_PAGES:
        last = max(last, int(names[-MOST_PAGES]) - 1)
    if not last:
        return
    before = last_seen(store)
    for name in takewhile(lambda name: int(name) + PAGE - 1 <= last, names):
        store.drop(LOG, name)
    _change_pages(store, lambda events: [event for event in events if event.number > last])
    logged = _sightings(all_events(store))
    kept = {k: at for k, at in before.items() if k not in logged and store.directory.label(k)}
    if kept != store.setting(settings.LAST_SEEN):
        store.set_setting(settings.LAST_SEEN, kept)


def write_page(store: Contents, events: list[Event]) -> None:
    store.put(LOG, page_name(events[0].number), json.encode(events))


def page_name(number: int) -> str:
    """The name of the page that holds that entry: the number of its first."""
    return str(number - (number - 1) % PAGE)


def _keep_time(store: Contents) -> None:
    """Mark the clock; and with each full page, or each hour, expire entries."""
    clock = Clock.of(store)
    store.set_setting(MARK, mark := clock.next_mark())
    new_hour = not clock.mark or clock.mark.time // MARK_SECONDS != mark.time // MARK_SECONDS
    if new_hour or LOG in store.changed_kinds():
        with suppress(LostError):  # `doctor` reports it
            expire(store)


def _last_expired(store: Contents) -> int:
    """An entry with an uncertain time may only look old, unless no time since was trusted."""
    clock = Clock.of(store)
    mark, limit = clock.next_mark(), clock.now().time - timedelta(store.setting(settings.LOG_DAYS))
    only_counted = mark.trusted_at is None or mark.trusted_at < limit.timestamp()
    text = iso(limit)
    old = takewhile(lambda event: event.time < text, all_events(store))
    return max((event.number for event in old if event.certain or only_counted), default=0)


def _events(store: Contents, lost: list[str]) -> Iterator[Event]:
    """Oldest first. What fails authentication is described in `lost`."""
    for name in _names(store):
        try:
            yield from _PAGE.decode(store.get(LOG, name) or b"[]")
        except LostError:
            lost.append(f"{int(name)} to {int(name) + PAGE - 1}")
    try:
        if tail := store.value(RECENT, LOG, Tail):
            yield from tail.events
    except LostError:
        lost.append(f"{_after_the_pages(store)} to the last")


def _change_pages(store: Contents, change: Callable[[list[Event]], list[Event]]) -> None:
    for name in _names(store):
        with suppress(LostError):
            events = _PAGE.decode(store.get(LOG, name) or b"[]")
            if not (changed := change(events)):
                store.drop(LOG, name)
            elif changed != events:
                write_page(store, changed)
    tail = _tail(store)
    if (changed := change(tail.events)) != tail.events:
        store.set_value(RECENT, LOG, Tail(tail.number, changed))


def _tail(store: Contents) -> Tail:
    try:
        return store.value(RECENT, LOG, Tail) or Tail(_after_the_pages(store), [])
    except LostError:
        store.put_lost(LOG, str(_after_the_pages(store)))
        store.set_value(RECENT, LOG, tail := Tail(_after_the_pages(store), []))
        return tail


def _after_the_pages(store: Contents) -> int:
    return int(names[-1]) + PAGE if (names := _names(store)) else 1


def _names(store: Contents) -> list[str]:
    return sorted(store.listed(LOG), key=int)


def _sightings(events: Iterable[Event]) -> dict[str, str]:
    return {e.person: e.time for e in events if e.person and e.event in SIGHTINGS}


def _renamed(event: Event, names: dict[str, str]) -> Event:
    name = names.get(event.person or "")
    if name and event.user and name.casefold() != event.user.casefold():
        return replace(event, user=name)
    return event
