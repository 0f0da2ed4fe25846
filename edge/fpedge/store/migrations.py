"""From store format 3 and backup format 1, where a person was only a name on a finger.

Each step changes one transaction, which the caller commits whole or not at all. What was lost
stays listed as lost, so that it still refuses and is still reported.
"""

import hmac
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace as replace_field
from datetime import datetime
from functools import partial
from itertools import groupby

from msgspec import Struct, json, msgpack
from msgspec.structs import replace

from fpedge.access.events import Event, Kind
from fpedge.access.model import EVERYWHERE, Person, Role, Suspension
from fpedge.errors import LostError
from fpedge.store import log, settings, touches
from fpedge.store.clock import MARK, Mark, Tick
from fpedge.store.directory import PERSON, Label
from fpedge.store.engine.vault import describe, index_of
from fpedge.store.records import FINGER, Record, owner_of, record_key
from fpedge.store.repository import Repository
from fpedge.store.search_index import CATALOGUE, Page, Row, page_number
from fpedge.system.place import Place

RELEASED_PAGE = 100  # entries of the log
BY_HAND: frozenset[Suspension] = frozenset(["hand"])
UNKNOWN_PLACE = Place("unknown", "")

Readers = dict[str, Callable[[], bytes]]
KeyOf = Callable[[str], str]


class _Access(Struct):
    disabled: bool = False
    until: datetime | None = None
    schedule: str | None = None
    roles: dict[str, Role] = {}
    groups: tuple[str, ...] = (EVERYWHERE,)


class _Terms(Struct):
    naming: bytes


class _Roster(Struct):
    terms: _Terms


class _Membership(Struct):
    roster: _Roster


def pseudonym(secret: bytes, kind: str, name: str) -> str:
    """What a site calls a subject. For the first release's people, that becomes their key."""
    return hmac.digest(secret, f"{kind} {name}".encode(), "sha256")[:12].hex()


def migrate_store(store: Repository) -> None:
    _migrate(store, store.name)
    with suppress(LostError):
        store.set_setting(settings.MIGRATED_AT, Place.of(store.folder))
    with suppress(LostError):
        if store.site:
            store.site.adopt_migrated()


def migrate_backup(store: Repository, origin: str) -> None:
    """`origin` is that of the store that it is restored over, so that people's keys agree."""
    has_entry = set(store.names(PERSON))
    key_of = _migrate(store, origin)
    store.set_setting(settings.MIGRATED_AT, UNKNOWN_PLACE)
    if store.setting(settings.STANDING).in_site:
        return
    # Such a backup leaves out limits that were damaged, but its log shows that there were some.
    limited: dict[str | None, bool] = {}
    for event in log.all_events(store):
        if event.event in (Kind.ACCESS, Kind.DELETED):
            limited[event.person] = event.event == Kind.ACCESS and event.detail != "always"
    kept = set(map(key_of, has_entry))
    for person in store.people():
        if limited.get(person.key) and person.key not in kept:
            store.write_person(replace(person, suspensions=BY_HAND))


def _migrate(store: Repository, origin: str) -> KeyOf:
    key_of = partial(pseudonym, _site_secret(store) or origin.encode(), PERSON)
    store.renew()
    fingers = _take(store, FINGER)
    _migrate_people(store, fingers, key_of)
    for name, reader in fingers.items():
        store.put(FINGER, _new_key(name, key_of), partial(_record, reader, key_of, name))
    _migrate_search_index(store, fingers, key_of)
    _migrate_touches(store, key_of)
    events = _migrate_log(store, key_of)
    with suppress(LostError):
        _migrate_settings(store, origin, events)
    return key_of


def _migrate_people(store: Repository, fingers: Readers, key_of: KeyOf) -> None:
    lost_indexes = {index for index in store.indexes(PERSON) if not _is_readable(store, index)}
    entries, held = _take(store, PERSON), dict[str, list[str]]()
    for folded, finger in map(owner_of, fingers):
        held.setdefault(folded, []).append(finger)
    for folded in held.keys() | entries.keys():
        key, name, own = key_of(folded), folded, held.get(folded, [])
        for finger in own:
            with suppress(LostError):
                name = Record.from_bytes(fingers[record_key(folded, finger)]()).person
                break
        store.directory.set(key, Label(name, None))
        try:
            if index_of(PERSON, folded) in lost_indexes:
                raise LostError
            old = json.decode(entries[folded](), type=_Access) if folded in entries else _Access()
        except LostError:
            store.put_lost(PERSON, key)
            continue
        person = Person(key, name, old.groups, end=old.until, schedule=old.schedule)
        roles = {finger: role for finger, role in old.roles.items() if finger in own}
        suspensions = BY_HAND if old.disabled else frozenset()
        store.put(PERSON, key, json.encode(replace(person, roles=roles, suspensions=suspensions)))


def _migrate_search_index(store: Repository, fingers: Readers, key_of: KeyOf) -> None:
    pages: dict[str, list[Row]] = {}
    indexed, whole = set(), True
    for name, reader in _take(store, CATALOGUE).items():
        try:
            rows = list(Page.from_bytes(reader()).rows())
        except LostError:
            rows, whole = [], False
        for old, views, sketch in rows:
            indexed.add(old)
            key = _new_key(old, key_of)
            pages.setdefault(f"{name.split()[0]} {page_number(key)}", []).append(
                (key, views, sketch)
            )
    while pages:
        name, rows = pages.popitem()
        store.put(CATALOGUE, name, Page.of(rows).to_bytes())
    for old in fingers.keys() - indexed if whole else fingers:
        store.reindex(_new_key(old, key_of))


def _migrate_touches(store: Repository, key_of: KeyOf) -> None:
    for reader_name, reader in _take(store, "traces").items():
        with suppress(LostError):
            digests, kept = json.decode(reader())
            # The frames that have only a digest left are shared out among the slots.
            earlier = [one for one in digests if one not in {touch[1] for touch in kept}]
            for number in range(touches.SLOTS):
                if own := tuple(earlier[number :: touches.SLOTS]):
                    touches.add_touch(store, reader_name, touches.StoredTouch("", own))
            for key, digest, *trace in kept:
                template, strengths = map(bytes.fromhex, trace)
                touch = touches.StoredTouch(_new_key(key, key_of), (digest,), template, strengths)
                touches.add_touch(store, reader_name, touch)


def _migrate_log(store: Repository, key_of: KeyOf) -> list[Event]:
    events, number = [], 1
    for name, reader in sorted(_take(store, log.LOG).items(), key=lambda page: int(page[0])):
        try:
            rows = json.decode(reader())
        except LostError:
            number = int(name) + RELEASED_PAGE
            for first in range(int(name), number, log.PAGE):
                store.put_lost(log.LOG, str(first))
            continue
        for kind, time, certain, user, finger, where, detail, own in rows:
            number = own + 1
            if time:  # one without only held the count
                person = key_of(user.casefold()) if user else None
                events.append(
                    Event(Kind(kind), time, certain, user, finger, where, detail, own, person)
                )
    tail = log.Tail(number, [])
    for name, page in groupby(events, lambda event: log.page_name(event.number)):
        if name == log.page_name(number):
            tail.events = list(page)
        else:
            log.write_page(store, list(page))
    store.set_value(settings.RECENT, log.LOG, tail)
    return events


def _migrate_settings(store: Repository, origin: str, events: list[Event]) -> None:
    store.set_setting(settings.ORIGIN, origin)
    was_used = any(event.user for event in events) or store.has(settings.SETTING, "recovery key")
    if was_used or store.names(PERSON):
        store.set_setting(settings.HAS_HELD_PEOPLE, True)
    try:
        if old := store.value(settings.SETTING, MARK.name, tuple[float, bool, Tick]):
            last, exact, tick = old
            certain = [datetime.fromisoformat(e.time).timestamp() for e in events if e.certain]
            store.set_setting(
                MARK, Mark(last, exact, tick, last if exact else max(certain, default=0))
            )
    except LostError:
        store.put_lost(MARK.kind, MARK.name)
    store.drop(settings.SETTING, MARK.name)


def _site_secret(store: Repository) -> bytes | None:
    with suppress(LostError):
        if data := store.get(settings.SETTING, settings.MEMBERSHIP):
            return msgpack.decode(data, type=_Membership).roster.terms.naming
    return None


def _take(store: Repository, kind: str) -> Readers:
    """Take every entry of a kind out of the store, unread."""
    found: Readers = {}
    for index in store.indexes(kind):
        if _is_readable(store, index):
            found |= {name: store.reader(kind, name) for name in store.listed(index)}
        else:
            with suppress(LostError):
                known = store.setting(settings.DAMAGE)
                store.set_setting(settings.DAMAGE, [*known, f"{describe(index, '')} was lost"])
        store.abandon(index)
    return found


def _is_readable(store: Repository, index: str) -> bool:
    try:
        store.listed(index)
    except LostError:
        return False
    return True


def _new_key(old: str, key_of: KeyOf) -> str:
    folded, finger = owner_of(old)
    return record_key(key_of(folded), finger)


def _record(reader: Callable[[], bytes], key_of: KeyOf, old: str) -> bytes:
    return replace_field(Record.from_bytes(reader()), person=key_of(owner_of(old)[0])).to_bytes()
