"""When each person was last seen, kept beside the log so that it need not all be read.

People are spread over shares, and each share says up to which entry it has read the log. Each
page that fills brings one share up to date, so an opening writes little, and a reader adds only
the newest pages. A share that is missing or damaged is read from the whole log again.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress

from msgspec import Struct

from fpedge.access.events import SIGHTINGS
from fpedge.errors import LostError
from fpedge.store.contents import Contents
from fpedge.store.engine.vault import share_of
from fpedge.store.log_pages import PAGE, Reading

SEEN, SHARES = "seen", 64
MOST_BEHIND = SHARES * PAGE  # entries


class Share(Struct, frozen=True):
    number: int = 0  # of the last entry that it has taken in
    times: dict[str, str] = {}  # by key; ISO 8601, in UTC


def last_seen(store: Contents, keys: Collection[str] | None = None) -> dict[str, str]:
    """By key, when each of those people, or everyone, was last recognised here."""
    numbers = range(SHARES) if keys is None else {share_of(key, SHARES) for key in keys}
    times: dict[str, str] = {}
    with suppress(LostError):  # `doctor` reports a log that cannot be read at all
        for share in _up_to_date(Reading(store), _shares(store, numbers)).values():
            times |= share.times
    return times if keys is None else {key: times[key] for key in keys if key in times}


def take_in(store: Contents, expiring: int) -> None:
    """Save the share that is furthest behind, and any that lacks entries up to `expiring`."""
    reading, shares = Reading(store), _shares(store, range(SHARES))
    due = max(expiring, reading.newest - MOST_BEHIND - PAGE)
    behind = {n: one for n, one in shares.items() if not due <= one.number <= reading.newest}
    furthest = min(shares, key=lambda number: shares[number].number)
    for number, share in _up_to_date(reading, behind or {furthest: shares[furthest]}).items():
        times = {key: time for key, time in share.times.items() if store.directory.label(key)}
        store.set_value(SEEN, str(number), Share(share.number, times))


def forget(store: Contents, keys: set[str]) -> None:
    for number, share in _shares(store, {share_of(key, SHARES) for key in keys}).items():
        if keys & share.times.keys():
            times = {key: time for key, time in share.times.items() if key not in keys}
            store.set_value(SEEN, str(number), Share(share.number, times))


def _shares(store: Contents, numbers: Iterable[int]) -> dict[int, Share]:
    shares = dict.fromkeys(numbers, Share())
    for number in shares:
        with suppress(LostError):
            shares[number] = store.value(SEEN, str(number), Share) or Share()
    return shares


def _up_to_date(reading: Reading, shares: dict[int, Share]) -> dict[int, Share]:
    # A share that is ahead of the log has outlived it, and the numbers have begun again.
    after = min((s.number if s.number <= reading.newest else 0 for s in shares.values()), default=0)
    events = reading.events(after) if shares else ()
    seen = {e.person: e.time for e in events if e.person and e.event in SIGHTINGS}
    updated = {number: Share(reading.newest, dict(one.times)) for number, one in shares.items()}
    for key, time in seen.items():
        if share := updated.get(share_of(key, SHARES)):
            share.times[key] = time
    return updated
