"""Find people by a part of their name or their id, and by their access, a page at a time."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from fpedge.access.decision import has_expired
from fpedge.access.model import EVERYWHERE, Person, generated_id
from fpedge.access.names import BY_ID, NOWHERE, fold_id, fold_name
from fpedge.admin.people import Profile, profiles
from fpedge.errors import InputError, LostError
from fpedge.store import Location, Repository
from fpedge.store.contents import GROUP, SCHEDULE
from fpedge.store.directory import DIRECTORY, PERSON
from fpedge.store.engine.vault import INDEXES
from fpedge.store.records import FINGER, owner_of

# Letters that Unicode does not take apart into a plain letter and an accent.
PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}


@dataclass(frozen=True)
class Query:
    """Who is wanted. A person must pass every part that is given."""

    text: str = ""  # parts of their name or member id, in any order; or `id:` and a whole id
    group: str | None = None  # "none" finds those who are in no group
    schedule: str | None = None  # their own
    suspended: bool | None = None
    has_finger: bool | None = None
    expired: bool | None = None
    ends_within: timedelta | None = None  # and has not ended yet


EVERYONE = Query()


class Matches(NamedTuple):
    profiles: list[Profile]  # those of one page
    total: int  # on all pages


class _Row(NamedTuple):
    text: str  # their name and member id, plainly spelt; it also orders them
    id: str  # folded
    person: Person  # only the fields that a search needs


class _Listing(NamedTuple):
    """Everyone in the store that was searched last. A share is read again once it changes."""

    shares: dict[object, list[_Row]]  # by version
    rows: list[_Row]  # in order


_listing = _Listing({}, [])


def search_people(
    location: Location, query: Query = EVERYONE, offset: int = 0, limit: int | None = 100
) -> Matches:
    """It takes no lock, and so never holds up the door."""

    def find(store: Repository) -> Matches:
        keys = matching(store, query)
        people = filter(None, map(store.person, keys[offset:][:limit]))
        return Matches(profiles(store, list(people)), len(keys))

    return location.read(find)


def matching(store: Repository, query: Query = EVERYONE) -> list[str]:
    """The keys of those who match, by name. Someone whose whole id was typed comes first."""
    rows = _with_text(_everyone(store), query.text.strip())
    people = [row.person for row in rows]
    for passes in _tests(store, query):
        people = list(filter(passes, people))
    if not people:
        _require_known(store, query)
    return [person.key for person in people]


def group_sizes(store: Repository) -> dict[str, int]:
    """How many members each group has, by its key. A group with none is left out."""
    return dict(Counter(chain.from_iterable(row.person.groups for row in _everyone(store))))


def plain(text: str, punctuation: str = "") -> str:
    """Without case or accents, with single spaces, and with `punctuation` in place of any."""
    letters = unicodedata.normalize("NFKD", fold_name(unicodedata.normalize("NFKD", text)))
    return " ".join(letters.translate(_PLAIN).replace("-", punctuation).split())


class _Plain(dict[int, str]):
    """A table for `str.translate`. It drops accents, and turns all punctuation into hyphens."""

    def __missing__(self, code: int) -> str:
        letter, category = chr(code), unicodedata.category(chr(code))
        if unicodedata.combining(letter) or category == "Cf":
            found = ""
        elif category.startswith("P") or letter in "`\u02bb\u02bc":
            found = "-"
        else:
            found = PLAIN_LETTERS.get(letter, letter)
        if code < 0x3000:  # so that no run of searches can fill the memory
            self[code] = found
        return found


_PLAIN = _Plain()


def _with_text(rows: list[_Row], text: str) -> list[_Row]:
    if not text:
        return rows
    whole = fold_id(text.removeprefix(BY_ID).strip())
    by_id = [row for row in rows if row.id == whole]
    if not by_id and whole.startswith("p"):
        by_id = [row for row in rows if generated_id(row.person.key) == whole]
    if text.startswith(BY_ID):
        return by_id
    for word in set(plain(text, " ").split()):
        rows = [row for row in rows if word in row.text]
    return by_id + [row for row in rows if row not in by_id] if by_id else rows


def _require_known(store: Repository, query: Query) -> None:
    """A misspelt name would find nobody, and a change to all who were found would seem done."""
    for kind, name in ((GROUP, query.group), (SCHEDULE, query.schedule)):
        built_in = (NOWHERE, EVERYWHERE) if kind == GROUP else ()
        if name and not (name.casefold() in built_in or store.has(kind, name.casefold())):
            raise InputError(f"there is no {kind} {name}. Check its name.", kind)


def _tests(store: Repository, query: Query) -> list[Callable[[Person], bool]]:
    tests: list[Callable[[Person], bool]] = []
    now, group, schedule = store.now, query.group, query.schedule
    if group and group.casefold() == NOWHERE:
        tests.append(lambda one: not one.groups)
    elif group:
        tests.append(lambda one: group.casefold() in one.groups)
    if schedule:
        tests.append(lambda one: (one.schedule or "").casefold() == schedule.casefold())
    if query.suspended is not None:
        tests.append(lambda one: bool(one.suspensions or one.unreadable) == query.suspended)
    if query.has_finger is not None:
        enrolled = {owner_of(key)[0] for key in store.names(FINGER)}
        tests.append(lambda one: (one.key in enrolled) == query.has_finger)
    if query.expired is not None:
        tests.append(lambda one: has_expired(one, now) == query.expired)
    if query.ends_within is not None:
        limit = now.time + query.ends_within
        tests.append(lambda one: bool(one.end and one.end <= limit) and not has_expired(one, now))
    return tests


def _everyone(store: Repository) -> list[_Row]:
    global _listing
    known, shares = _listing, {}
    for share in range(INDEXES):
        version = _version(store, share)
        shares[version] = known.shares[version] if version in known.shares else _read(store, share)
    if shares.keys() == known.shares.keys():
        return known.rows
    rows = sorted(chain.from_iterable(shares.values()), key=attrgetter("text"))
    _listing = _Listing(shares, rows)
    return rows


def _version(store: Repository, share: int) -> object:
    """One that equals no other, if the share has changes that may yet be abandoned, or damage."""
    with suppress(LostError):
        if (people := store.index_version(f"{PERSON}/{share}")) is not None:
            return store.name, share, people, store.version(DIRECTORY, str(share))
    return object()


def _read(store: Repository, share: int) -> list[_Row]:
    rows = []
    for one in filter(None, map(store.person, store.directory.keys_in(share))):
        person = Person(
            one.key,
            "",
            one.groups,
            end=one.end,
            schedule=one.schedule,
            suspensions=one.suspensions,
            unreadable=one.unreadable,
        )
        rows.append(_Row(plain(f"{one.name} {one.member_id or ''}"), fold_id(one.id), person))
    return rows
