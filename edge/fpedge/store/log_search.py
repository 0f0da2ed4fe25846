"""Find entries of the log, by date, person, place and kind."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from msgspec import Struct, json
from msgspec.structs import replace

from fpedge.access.events import Event, Kind
from fpedge.access.names import fold_name
from fpedge.store.contents import Contents
from fpedge.store.log_pages import Reading

REFUSALS = Kind.DENIED, Kind.WRONG_PIN
MOST_WORDS = 8  # that a page's JSON is searched for; past that, it is quicker to decode it


class Filter(Struct, frozen=True):
    """Which entries are wanted. A door of the first release knows only the first five fields."""

    user: str | None = None
    events: tuple[str, ...] = ()
    since: str | None = None  # ISO 8601, in UTC
    until: str | None = None
    last: int = 0  # only so many, the newest; 0 is all
    person: str | None = None  # a key: that of `user`, where that name is someone's
    where: str | None = None  # a part of the place, or of who made the change, in any case


class LogPage(NamedTuple):
    events: list[Event]
    lost: list[str]  # ranges of entries that could not be searched, being damaged
    more: bool  # whether further entries match
    cursor: int  # the `before`, or the `after`, of the next page


def search(store: Contents, wanted: Filter) -> tuple[list[Event], list[str]]:
    """The entries, oldest first, and every range of numbers that was tampered with."""
    store.count_rows()
    reading = Reading(store)
    found = list(islice(_matching(store, reading, wanted, backwards=True), wanted.last or None))
    reading.check_the_rest()
    return _renamed(store, reading, found[::-1]), reading.lost


def page(
    store: Contents,
    wanted: Filter,
    size: int = 100,
    before: int | None = None,
    after: int | None = None,
) -> LogPage:
    """The newest entries below `before`, newest first; or the oldest above `after`, oldest first.

    It reads no further than it must, and ignores `wanted.last`.
    """
    reading = Reading(store)
    matching = _matching(store, reading, wanted, after or 0, before, backwards=after is None)
    found = list(islice(matching, size))
    if more := bool(found and next(matching, None)):
        cursor = found[-1].number
    else:
        cursor = 0 if after is None else reading.newest
    return LogPage(_renamed(store, reading, found), reading.lost, more, cursor)


def newest_number(store: Contents) -> int:
    """The number of the last entry that was written, or 0."""
    return Reading(store).newest


def last_refusal(store: Contents, key: str) -> Event | None:
    """The last time that the door knew this person, and did not let them in."""
    refusals = _matching(store, Reading(store), Filter(events=REFUSALS, person=key), backwards=True)
    return next(refusals, None)


def all_events(store: Contents) -> Iterator[Event]:
    """Every entry that can be read, oldest first, those that are due to expire too."""
    return Reading(store).events()


def names_in(store: Contents) -> dict[str, str]:
    """By key, everyone in the log: their name now, or their last one if they were deleted."""
    logged = {e.person: e.user for e in all_events(store) if e.person and e.user}
    return logged | {key: label.name for key, label in store.directory.labels() if key in logged}


def names_of(store: Contents, reading: Reading, keys: set[str]) -> dict[str, str]:
    """Each one's name now, or their last one in the log if they were deleted."""
    names = {key: label.name for key in keys if (label := store.directory.label(key))}
    if deleted := keys - names.keys():
        for event in reading.events(backwards=True, mentions=_mentioning(deleted)):
            if event.person and event.user and event.person in deleted:
                names[event.person] = event.user
                deleted.remove(event.person)
                if not deleted:
                    break
    return names


def keys_named(store: Contents, names: dict[str, str], name: str, key: str | None) -> set[str]:
    """Whose entries `name` stands for: the person with that key, and deleted namesakes."""
    alike = {other for other, own in names.items() if fold_name(own) == fold_name(name)}
    if key:
        return {key} | {other for other in alike if not store.directory.label(other)}
    return {other for other in alike if names[other].casefold() == name.casefold()} or alike


def at_place(events: Iterable[Event], where: str) -> Iterator[Event]:
    """Those whose place, or whose maker, contains that text."""
    folded = where.casefold()
    return (event for event in events if folded in (event.where or "").casefold())


def _matching(
    store: Contents,
    reading: Reading,
    wanted: Filter,
    after: int = 0,
    before: int | None = None,
    backwards: bool = False,
) -> Iterator[Event]:
    # Damage among the oldest entries is no concern of a search that never reaches them.
    after = max(after, Reading(store).last_expired())
    since, until = wanted.since or "", wanted.until or "~"
    period = (since, until) if wanted.since or wanted.until else None
    kinds = set(wanted.events)
    found: Iterator[Event]
    if wanted.user:
        theirs = _of_name(store, reading, wanted.user, wanted.person, after)
        theirs = [event for event in theirs if before is None or event.number < before]
        found = reversed(theirs) if backwards else iter(theirs)
    elif key := wanted.person:
        pages = reading.events(after, before, backwards, _mentioning([key]), period)
        found = (event for event in pages if event.person == key)
    else:
        found = reading.events(after, before, backwards, _mentioning(kinds), period)
    if kinds:
        found = (event for event in found if event.event in kinds)
    if period:
        found = (event for event in found if since <= event.time < until)
    return at_place(found, wanted.where) if wanted.where else found


def _of_name(
    store: Contents, reading: Reading, name: str, key: str | None, after: int
) -> list[Event]:
    """The entries of whomever `keys_named` gives, oldest first. Only the log knows the deleted."""
    folded, present = fold_name(name), {key} if key else set(store.directory.named(name))
    is_alike = cache(lambda user: bool(user) and fold_name(user) == folded)
    found = [e for e in reading.events(after) if e.person in present or is_alike(e.user)]
    names = names_of(store, reading, {event.person for event in found if event.person})
    if (keys := keys_named(store, names, name, key)) - present:
        found = list(reading.events(after, mentions=_mentioning(keys)))  # under other names too
    return [event for event in found if event.person in keys]


def _renamed(store: Contents, reading: Reading, events: list[Event]) -> list[Event]:
    """That list, with each person under their latest name."""
    names = names_of(store, reading, {event.person for event in events if event.person})
    for place, event in enumerate(events):
        name = names.get(event.person or "")
        if name != event.user and name and event.user and name.casefold() != event.user.casefold():
            events[place] = replace(event, user=name)
    return events


def _mentioning(words: Collection[str]) -> Callable[[bytes], bool] | None:
    """A quick test of whether a page can have a field that is one of those words."""
    if not 0 < len(words) <= MOST_WORDS:
        return None
    written = [json.encode(word) for word in words]
    return lambda data: any(word in data for word in written)
