"""Who opened what, and every change: adding to the log, erasing from it, and expiring it.

It also gives the names by which the rest of the program reads the log.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import json
from msgspec.structs import replace

from fpedge.access.events import Event
from fpedge.errors import LostError
from fpedge.store import log_seen, settings
from fpedge.store.clock import MARK, MARK_SECONDS, Clock
from fpedge.store.contents import Contents
from fpedge.store.log_pages import (
    LOG,
    PAGE,
    Reading,
    Tail,
    number_after,
    page_name,
    page_numbers,
    read_page,
    write_page,
)
from fpedge.store.log_search import (
    Filter,
    LogPage,
    all_events,
    keys_named,
    last_refusal,
    names_in,
    names_of,
    newest_number,
    page,
    search,
)
from fpedge.store.log_seen import last_seen
from fpedge.store.settings import RECENT

__all__ = [
    "LOG",
    "PAGE",
    "Filter",
    "LogPage",
    "Tail",
    "all_events",
    "append",
    "erase",
    "expire",
    "keys_named",
    "last_refusal",
    "last_seen",
    "names_in",
    "newest_number",
    "page",
    "page_name",
    "search",
    "write_page",
]

MOST_PAGES = 2000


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


def erase(store: Contents, keys: set[str]) -> int:
    """Take those people out, and return from how many entries. Those keep their time and kind."""
    names = names_of(store, reading := Reading(store), keys)
    # The first release's entries about a damaged record name its person.
    mentions = [f"{mark}{name.casefold()}'" for name in names.values() for mark in ("of ", "'")]
    written = [json.encode(text)[1:-1] for text in (*keys, *mentions)]

    def is_theirs(event: Event) -> bool:
        return event.person in keys or any(text in (event.detail or "") for text in mentions)

    def erased(event: Event) -> Event:
        if not is_theirs(event):
            return event
        return replace(event, user=None, person=None, finger=None, detail="erased")

    pages = reading.events(mentions=lambda data: any(text in data for text in written))
    numbers = [event.number for event in pages if is_theirs(event)]
    firsts = sorted({int(page_name(number)) for number in numbers})
    _change_pages(store, firsts, lambda events: list(map(erased, events)))
    if alarms := store.setting(settings.ALARMS):
        store.set_setting(settings.ALARMS, {kind: erased(one) for kind, one in alarms.items()})
    if unsent := store.setting(settings.UNSENT_ALARMS):
        store.set_setting(settings.UNSENT_ALARMS, list(map(erased, unsent)))
    log_seen.forget(store, keys)
    store.drop_snapshots()
    return len(numbers)


def expire(store: Contents) -> None:
    """Drop the entries that are too old, or too many. Who was last seen outlasts them."""
    firsts, last = page_numbers(store), Reading(store).last_expired()
    if len(firsts) > MOST_PAGES:
        last = max(last, firsts[-MOST_PAGES] - 1)
    if last or LOG in store.changed_kinds():
        log_seen.take_in(store, last)
    if not last:
        return
    for first in firsts:
        if first + PAGE - 1 <= last:
            store.drop(LOG, str(first))
    partly = [first for first in firsts if first <= last < first + PAGE - 1]
    _change_pages(store, partly, lambda events: [e for e in events if e.number > last])


def _keep_time(store: Contents) -> None:
    """Mark the clock; and with each full page, or each hour, expire entries."""
    clock = Clock.of(store)
    store.set_setting(MARK, mark := clock.next_mark())
    new_hour = not clock.mark or clock.mark.time // MARK_SECONDS != mark.time // MARK_SECONDS
    if new_hour or LOG in store.changed_kinds():
        with suppress(LostError):  # `doctor` reports it
            expire(store)


def _change_pages(
    store: Contents, firsts: list[int], change: Callable[[list[Event]], list[Event]]
) -> None:
    """Change the pages that begin at those numbers, and the one that is being filled."""
    for first in firsts:
        with suppress(LostError):
            events = read_page(store, first)
            if not (changed := change(events)):
                store.drop(LOG, str(first))
            elif changed != events:
                write_page(store, changed)
    tail = _tail(store)
    if (changed := change(tail.events)) != tail.events:
        store.set_value(RECENT, LOG, Tail(tail.number, changed))


def _tail(store: Contents) -> Tail:
    try:
        return store.value(RECENT, LOG, Tail) or Tail(number_after(page_numbers(store)), [])
    except LostError:
        first = number_after(page_numbers(store))
        store.put_lost(LOG, str(first))
        store.set_value(RECENT, LOG, tail := Tail(first + PAGE, []))
        return tail
