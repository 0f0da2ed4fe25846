"""Add, change, list, delete and erase people."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from fpedge.access.dates import iso
from fpedge.access.description import describe_access
from fpedge.access.model import Moment, Person, Rules
from fpedge.admin.changes import Changes, changed, new_person, not_enrolled
from fpedge.errors import ConflictError
from fpedge.store import Location, Record, Repository, doors, log


@dataclass(frozen=True)
class Profile:
    """A person, as an owner is shown them."""

    person: Person
    fingers: list[str]
    last_seen: str | None  # at this door; ISO 8601, in UTC
    rules: Rules
    now: Moment
    door_asks_pin: bool

    @cached_property
    def access(self) -> str:
        """What they may do, in plain words."""
        words = describe_access(person := self.person, self.rules, self.now)
        if not (self.fingers or person.pin_entry):
            words += " They have no finger enrolled."
        if self.door_asks_pin:
            words += f" This door asks for a PIN{'' if person.pin else ', and they have none'}."
        return words

    def fields(self) -> dict[str, Any]:
        """As programs see them."""
        return person_fields(self.person) | {"fingers": self.fingers, "last_seen": self.last_seen}


def person_fields(person: Person) -> dict[str, Any]:
    return {
        "user": person.name,
        "id": person.id,
        "disabled": bool(person.suspensions or person.unreadable),
        "from": person.start and iso(person.start),
        "until": person.end and iso(person.end),
        "schedule": person.schedule,
        "roles": person.roles,
        "groups": list(person.groups),
        "outputs": person.outputs,
        "has_pin": bool(person.pin),
        "pin_entry": person.pin_entry,
    }


def record_fields(person: Person, record: Record) -> dict[str, Any]:
    return {
        "user": person.name,
        "finger": record.finger,
        "impressions": len(record.templates),
        "learned": len(record.learned),
        "enrolled": record.enrolled,
    }


def profiles(store: Repository, people: Iterable[Person]) -> list[Profile]:
    people, rules = list(people), store.rules()
    asks_pin = doors.asks_pin(store, doors.own_key(store))
    seen = log.last_seen(store, [person.key for person in people])
    return [
        Profile(one, store.fingers_of(one.key), seen.get(one.key), rules, store.now, asks_pin)
        for one in people
    ]


def add_person(location: Location, name: str, changes: Changes) -> Profile:
    """Two people may share a name only if member ids tell them apart."""
    with location.open(write=True) as store:
        for key in store.directory.named(name):
            if not (
                changes.member_id and (label := store.directory.label(key)) and label.member_id
            ):
                raise ConflictError(
                    f"there is already a {store.directory.name(key)}. Change them with `fpedge "
                    "people set`; or, for a namesake, give each of the two an id.",
                    "user",
                )
        store.save_person(person := changed(store, new_person(store, name), changes))
        return profiles(store, [person])[0]


def change_person(
    location: Location,
    who: str,
    changes: Changes,
    check: Callable[[Person], None] = lambda _: None,
) -> Profile:
    """`check` sees the person as they are in this transaction, and may refuse."""
    with location.open(write=True) as store:
        check(person := store.require_person(who))
        return profiles(store, [_change(store, person, changes)])[0]


def change_people(location: Location, whom: Iterable[str], changes: Changes) -> list[Profile]:
    """All of them, or none."""
    with location.open(write=True) as store:
        return profiles(store, [_change(store, store.require_person(who), changes) for who in whom])


def delete_person(location: Location, who: str) -> tuple[Person, int]:
    """Returns who that was, and how many fingers went with them."""
    return delete_people(location, [who])[0]


def delete_people(location: Location, whom: Iterable[str]) -> list[tuple[Person, int]]:
    """All of them, or none."""
    deleted = []
    with location.open(write=True) as store:
        for who in whom:
            person = store.require_person(who)
            deleted.append((person, len(store.fingers_of(person.key))))
            store.delete_person(person)
    return deleted


def delete_finger(location: Location, who: str, finger: str) -> Profile:
    with location.open(write=True) as store:
        if finger not in store.fingers_of((person := store.require_person(who)).key):
            raise not_enrolled(person, finger)
        store.delete_finger(person, finger)
        return profiles(store, [store.person(person.key) or person])[0]


def erase(location: Location, who: str) -> int:
    """Take someone out of the log, and return from how many entries. If enrolled, they stay so."""
    with location.open(write=True) as store:
        wanted = log_filter(store, log.Filter(who))
        name = wanted.user or who
        return store.erase(name, log.keys_named(store, log.names_in(store), name, wanted.person))


def log_filter(store: Repository, wanted: log.Filter) -> log.Filter:
    """With the key of the person whom it names, so that it finds them under any earlier name."""
    if wanted.user and (key := store.directory.find(wanted.user)):
        return replace(wanted, user=store.directory.name(key), person=key)
    return wanted


def _change(store: Repository, person: Person, changes: Changes) -> Person:
    if changes.name and (taken := {*store.directory.named(changes.name)} - {person.key}):
        name = store.directory.name(taken.pop())
        raise ConflictError(f"there is already a {name}. Choose another name.", "user")
    if changes.suspended is True and "hand" in person.suspensions:
        store.renew_suspension(person)
    store.save_person(person := changed(store, person, changes))
    return person
