"""The people of an open store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Unpack

from fpedge.access.model import Role
from fpedge.admin import enrolment, people
from fpedge.admin.changes import Changes
from fpedge.admin.people_search import Query, search_people
from fpedge.api import arguments
from fpedge.api.arguments import Settings, changes_in, optional
from fpedge.api.connection import Connection
from fpedge.store import Location, Repository


@dataclass(frozen=True)
class Person:
    """Someone in a store, as they were when this was read."""

    name: str
    id: str
    fingers: tuple[str, ...]
    groups: tuple[str, ...]
    schedule: str | None
    start: datetime | None
    until: datetime | None  # the first moment without access
    suspended: bool
    roles: Mapping[str, Role]  # by finger; one that is absent opens
    outputs: Mapping[str, str]  # by finger; one that is absent opens its reader's
    has_pin: bool
    pin_entry: bool  # their id and PIN will do, with no finger
    last_seen: datetime | None
    access: str  # what they may do, in plain words

    @classmethod
    def of(cls, profile: people.Profile) -> Person:
        person, seen = profile.person, profile.last_seen
        return cls(
            name=person.name,
            id=person.id,
            fingers=tuple(profile.fingers),
            groups=person.groups,
            schedule=person.schedule,
            start=person.start,
            until=person.end,
            suspended=profile.fields()["disabled"],
            roles=dict(person.roles),
            outputs=dict(person.outputs),
            has_pin=bool(person.pin),
            pin_entry=person.pin_entry,
            last_seen=datetime.fromisoformat(seen) if seen else None,
            access=profile.access,
        )


@dataclass(frozen=True)
class Enrolled:
    """A finger that has been saved."""

    person: Person
    finger: str
    impressions: int  # that were kept
    coverage: float  # the share of a usual finger pad that they show
    left_out: Mapping[str, str]  # the others, and why

    @classmethod
    def of(cls, enrolled: enrolment.Enrolled, location: Location) -> Enrolled:
        [profile] = location.read(lambda store: people.profiles(store, [enrolled.person]))
        made, record = enrolled.enrolment, enrolled.enrolment.record
        count, coverage = len(record.templates), float(made.coverage)
        return cls(Person.of(profile), record.finger, count, coverage, dict(made.left_out))


class People:
    """Where `who` is due, give a name, or `id:` and an id."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[Person]:
        return iter(self.search(limit=None))

    def __len__(self) -> int:
        with self._connection.reading() as location:
            return search_people(location, limit=0).total

    def __contains__(self, who: str) -> bool:
        with self._connection.reading() as location:
            return bool(location.read(lambda store: store.find_person(arguments.name(who))))

    def __getitem__(self, who: str) -> Person:
        def profile(store: Repository) -> people.Profile:
            return people.profiles(store, [store.require_person(arguments.name(who))])[0]

        with self._connection.reading() as location:
            return Person.of(location.read(profile))

    def search(
        self,
        text: str = "",
        *,
        group: str | None = None,
        suspended: bool | None = None,
        has_finger: bool | None = None,
        expired: bool | None = None,
        offset: int = 0,
        limit: int | None = 100,
    ) -> list[Person]:
        """Those whose name or id has each word of `text`, and who pass the rest, by name."""
        query = Query(
            arguments.text(text),
            group=optional(arguments.name, group),
            suspended=optional(arguments.flag, suspended),
            has_finger=optional(arguments.flag, has_finger),
            expired=optional(arguments.flag, expired),
        )
        offset = arguments.whole_number(offset, 0)
        limit = None if limit is None else arguments.whole_number(limit, 1)
        with self._connection.reading() as location:
            return list(map(Person.of, search_people(location, query, offset, limit).profiles))

    def add(self, name: str, **settings: Unpack[Settings]) -> Person:
        """Add someone before any finger. Once there are groups, they start in none."""
        name, changes = arguments.name(name), changes_in(settings)
        with self._connection.changing() as location:
            return Person.of(people.add_person(location, name, changes))

    def change(self, who: str, **settings: Unpack[Settings]) -> Person:
        """Change what is given, and nothing else."""
        return self._change(who, changes_in(settings))

    def rename(self, who: str, name: str) -> Person:
        """Their fingers, limits and entries in the log follow."""
        return self._change(who, Changes(name=arguments.name(name)))

    def delete(self, who: str) -> None:
        """Delete someone, with every finger and limit."""
        with self._connection.changing() as location:
            people.delete_person(location, arguments.name(who))

    def delete_finger(self, who: str, finger: str) -> Person:
        """The person stays, with every limit."""
        who, finger = arguments.name(who), arguments.finger(finger)
        with self._connection.changing() as location:
            return Person.of(people.delete_finger(location, who, finger))

    def erase(self, who: str) -> int:
        """Take someone out of the log, and return from how many entries."""
        with self._connection.changing() as location:
            return people.erase(location, arguments.name(who))

    def _change(self, who: str, changes: Changes) -> Person:
        with self._connection.changing() as location:
            return Person.of(people.change_person(location, arguments.name(who), changes))
