"""The log's pages, and reading them.

The store's authenticated list of pages is the log's chain. Without the key, no page can be
changed, dropped or put back unnoticed; with it, a page can be rewritten to erase a person.
The page that is being filled is kept apart, so that an entry does not rewrite that list.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cached_property
from itertools import chain, takewhile

from msgspec import Struct, json

from fpedge.access.dates import iso
from fpedge.access.events import Event
from fpedge.errors import LostError
from fpedge.store import settings
from fpedge.store.clock import Clock
from fpedge.store.contents import Contents
from fpedge.store.settings import RECENT

LOG = "log"  # the kind of a full page, and the name of the one that is being filled
PAGE = 25  # entries
MOST_SPANS = 5000  # that are remembered: two full logs and a little

_PAGE = json.Decoder(list[Event])
# The earliest and latest time of each page that was read, by its store and its version.
# A clock can go back, so a page's number alone says nothing of its times.
_spans: dict[tuple[str, int], tuple[str, str]] = {}


class Tail(Struct):
    """The page that is being filled."""

    number: int  # of the next entry
    events: list[Event]


class Reading:
    """One pass, or several, over the log. It passes over what is damaged, and names that."""

    def __init__(self, store: Contents) -> None:
        self._store, self._firsts = store, page_numbers(store)
        self._read: set[int] = set()
        self._lost: dict[int, str] = {}

    @property
    def lost(self) -> list[str]:
        """The ranges of numbers that failed authentication, of those that were read."""
        return [self._lost[first] for first in sorted(self._lost)]

    @property
    def newest(self) -> int:
        """The number of the last entry that was written, or 0."""
        return self._tail.number - 1

    def events(
        self,
        after: int = 0,
        before: int | None = None,
        backwards: bool = False,
        mentions: Callable[[bytes], bool] | None = None,
        period: tuple[str, str] | None = None,
    ) -> Iterator[Event]:
        """The entries between two numbers, oldest first unless `backwards`.

        A full page may be left out if `mentions` refuses its JSON, or if it is outside `period`.
        """
        end = self.newest + 1 if before is None else before

        def entries(first: int | None) -> list[Event]:
            events = self._tail.events if first is None else self._page(first, mentions, period)
            if events and not (after < events[0].number and events[-1].number < end):
                events = [event for event in events if after < event.number < end]
            return events[::-1] if backwards else events

        pages = [*(first for first in self._firsts if after + 1 - PAGE < first < end), None]
        return chain.from_iterable(map(entries, reversed(pages) if backwards else pages))

    def check_the_rest(self) -> None:
        """Authenticate every page that has not been read."""
        for first in self._firsts:
            if first not in self._read:
                self._data(first)

    def last_expired(self) -> int:
        """The number of the last entry that is too old to keep, or 0.

        An entry with an uncertain time may only look old, unless no time since was trusted.
        """
        clock, days = Clock.of(self._store), self._store.setting(settings.LOG_DAYS)
        mark, limit = clock.next_mark(), clock.now().time - timedelta(days)
        only_counted = mark.trusted_at is None or mark.trusted_at < limit.timestamp()
        text = iso(limit)
        old = takewhile(lambda event: event.time < text, self.events())
        return max((event.number for event in old if event.certain or only_counted), default=0)

    def _page(
        self, first: int, mentions: Callable[[bytes], bool] | None, period: tuple[str, str] | None
    ) -> list[Event]:
        version = self._store.name, self._store.listed(LOG)[str(first)]
        span = _spans.get(version)
        if period and span and (span[1] < period[0] or span[0] >= period[1]):
            return []
        if not (data := self._data(first)) or (mentions and not mentions(data)):
            return []
        events = _PAGE.decode(data)
        if period and not span:
            if len(_spans) >= MOST_SPANS:
                _spans.clear()
            times = [event.time for event in events]
            _spans[version] = min(times), max(times)
        return events

    def _data(self, first: int) -> bytes | None:
        self._read.add(first)
        try:
            return self._store.get(LOG, str(first))
        except LostError:
            self._lost[first] = f"{first} to {first + PAGE - 1}"
            return None

    @cached_property
    def _tail(self) -> Tail:
        first = number_after(self._firsts)
        try:
            return self._store.value(RECENT, LOG, Tail) or Tail(first, [])
        except LostError:
            self._lost[first] = f"{first} to the last"
            return Tail(first, [])


def read_page(store: Contents, first: int) -> list[Event]:
    return _PAGE.decode(store.get(LOG, str(first)) or b"[]")


def write_page(store: Contents, events: list[Event]) -> None:
    store.put(LOG, page_name(events[0].number), json.encode(events))


def page_name(number: int) -> str:
    """The name of the page that holds that entry: the number of its first."""
    return str(number - (number - 1) % PAGE)


def page_numbers(store: Contents) -> list[int]:
    """The number with which each full page begins, in order."""
    return sorted(map(int, store.listed(LOG)))


def number_after(firsts: list[int]) -> int:
    """The first number that those pages have no room for."""
    return firsts[-1] + PAGE if firsts else 1
