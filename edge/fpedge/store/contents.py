"""What a store holds: people, their fingers, groups and schedules.

The `write_` and `remove_` methods only change entries. They are for what has been logged and
shared elsewhere: a migration, a restore, and a site's changes. Everything else uses `Repository`.
"""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import json
from msgspec.structs import replace

from fpedge.access.model import EVERYWHERE, Group, Person, Rules, Schedule, Suspension
from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.errors import LostError, NotFoundError
from fpedge.recognition.finger_names import FINGERS
from fpedge.store import score_trends, settings, touches
from fpedge.store.directory import PERSON, Directory, Label
from fpedge.store.engine.vault import describe, index_of
from fpedge.store.entries import Entries, compact
from fpedge.store.records import FINGER, Record, owner_of, record_key
from fpedge.store.search_index import CATALOGUE, Page, page_number, pages_of

GROUP, SCHEDULE, NETWORKS, SHARED = "group", "schedule", "networks", "shared"
HOLIDAY = "holiday"
# Kinds of entry that are kept for each door.
LOCKDOWN, ASKS_PIN, HOLDS, SCHEDULED, OUTPUTS = "lockdown", "pin", "holds", "scheduled", "outputs"
RESTRICTIONS = (HOLIDAY, LOCKDOWN, ASKS_PIN)  # that such an entry exists takes access away
DAMAGED = "damaged"  # stands among the unreadable limits of someone whose entry is lost


class Contents(Entries):
    """Reading goes on past an entry that is lost, and notes it in `lost`."""

    @cached_property
    def lost(self) -> set[str]:
        return set()

    def require_whole(self) -> None:
        if self.lost:
            names = self.directory.with_names(", ".join(sorted(self.lost)))
            raise LostError(
                f"damaged or tampered with: {names}."
                " Restore a backup, or run `fpedge delete --damaged`."
            )

    @property
    def origin(self) -> str:
        """Names this store, and every store that was restored from its backups on a blank card."""
        return self.setting(settings.ORIGIN) or self.name

    @cached_property
    def directory(self) -> Directory:
        return Directory(self)

    def person(self, key: str) -> Person | None:
        """Someone whose entry is lost is known by name, with limits that refuse them."""
        with suppress(LostError):
            if data := self.get(PERSON, key):
                return json.decode(data, type=Person)
            if not (self.directory.label(key) or self.fingers_of(key)):
                return None
        self.lost.add(describe(PERSON, key))
        label = self.directory.label(key) or Label(self.directory.name(key), None)
        return Person(key, label.name, member_id=label.member_id, unreadable=(DAMAGED,))

    def people(self, but: Container[str] = ()) -> list[Person]:
        """Everyone but those with the given keys, by name."""
        keys = (key for key, _ in self.directory.labels() if key not in but)
        found = filter(None, map(self.person, keys))
        return sorted(found, key=lambda person: (person.name.casefold(), person.id))

    def find_person(self, who: str) -> Person | None:
        """By name, or by `id:` and an id."""
        return self.person(key) if (key := self.directory.find(who)) else None

    def require_person(self, who: str) -> Person:
        if not (person := self.find_person(who)):
            raise NotFoundError(f"{who} is not enrolled or added. `fpedge people` shows who is.")
        return person

    def write_person(self, person: Person) -> None:
        self.put(PERSON, person.key, compact(person))  # people are too many to keep decoded
        self.directory.set(person.key, Label(person.name, person.member_id))
        if not self.has(settings.SETTING, settings.HAS_HELD_PEOPLE.name):
            self.set_setting(settings.HAS_HELD_PEOPLE, True)

    def remove_person(self, key: str) -> None:
        for finger in self.fingers_of(key):
            self.remove_record(record_key(key, finger))
        if self.directory.label(key):
            self.drop_snapshots()
        self.directory.set(key, None)
        self.drop(PERSON, key)
        with suppress(LostError):
            for name in self.names(settings.FAILURES):
                if name.endswith(f" of {key}"):  # their wrong PINs
                    self.drop(settings.FAILURES, name)

    def rules(self) -> Rules:
        holidays = self.restrictions(HOLIDAY)
        groups, schedules = self.all_of(GROUP, Group), self.all_of(SCHEDULE, Schedule)
        return Rules(groups, schedules, (LOST_HOLIDAYS,) if holidays is None else holidays)

    def restrictions(self, kind: str) -> tuple[str, ...] | None:
        """The keys of that kind's entries, each of which holds even if its value is lost.

        None if their list is lost.
        """
        try:
            return tuple(self.listed(kind))
        except LostError:
            self.lost.add(describe(kind, ""))
            return None

    def starting_groups(self) -> tuple[str, ...]:
        """Those of someone who is added without any: none, once the owner has made a group."""
        return () if self.listed(GROUP) else (EVERYWHERE,)

    def fingers_of(self, person: str) -> list[str]:
        listed = self.listed(index_of(FINGER, record_key(person, "any")))
        own = record_key(person, "")
        return sorted([finger for finger in FINGERS if finger + own in listed])

    def record(self, key: str) -> Record | None:
        try:
            data = self.get(FINGER, key)
        except LostError:
            self.lost.add(describe(FINGER, key))
            return None
        return Record.from_bytes(data) if data else None

    def records(self, keys: Iterable[str]) -> Iterator[Record]:
        return filter(None, map(self.record, keys))

    def records_of(self, person: str) -> list[Record]:
        return list(self.records(record_key(person, one) for one in self.fingers_of(person)))

    def write_record(self, record: Record) -> None:
        """In place of any earlier record of that person's finger."""
        self.put(FINGER, record.key, record.to_bytes())
        self.reindex(record.key)

    def remove_record(self, key: str) -> None:
        """With its last touches, and the snapshots that hold it."""
        self.drop(FINGER, key)
        score_trends.forget(self, key)
        self.reindex(key)
        self.drop_snapshots()
        self.before_commit("touches", lambda: touches.forget_deleted(self))

    def reindex(self, key: str) -> None:
        """Have the search index take a record in anew, when it is next needed."""
        self._unindexed.setdefault(page_number(key), set()).add(key)
        self.before_commit(CATALOGUE, self._update_search_index)

    def search_index(self) -> dict[str, int]:
        """Each page's name, `GENERATION NUMBER`, and its version."""
        self._update_search_index()
        return self.versions(CATALOGUE)

    def page(self, name: str) -> Page:
        try:
            data = self.get(CATALOGUE, name)
        except LostError:  # the records say all that it did
            generation, number = name.split()
            keys = [key for key in self.names(FINGER) if page_number(key) == int(number)]
            return pages_of(self.records(keys)).get(generation, Page())
        return Page.from_bytes(data) if data else Page()

    def rebuild(self) -> None:
        """Make the directory and the search index anew, and suspend anyone whose entry is gone."""
        keys = {key for key, _ in self.directory.labels()} | {*self.names(PERSON)}
        keys |= {owner_of(key)[0] for key in self.names(FINGER)}
        for before in filter(None, map(self.person, keys)):
            person = before.with_fingers(self.fingers_of(before.key))
            if DAMAGED in person.unreadable:
                groups, suspended = self.starting_groups(), frozenset[Suspension](["hand"])
                person = replace(person, groups=groups, suspensions=suspended, unreadable=())
            if person != before:
                self.write_person(person)
            self.directory.set(person.key, Label(person.name, person.member_id))
        self.directory.save()
        if keys:
            self.set_setting(settings.HAS_HELD_PEOPLE, True)
        self.abandon(CATALOGUE)
        for key in self.names(FINGER):
            self.reindex(key)
        self.lost.clear()

    def _update_search_index(self) -> None:
        while self._unindexed:
            number, keys = self._unindexed.popitem()
            added = pages_of(self.records(sorted(keys)))
            listed = [name.split() for name in self.names(CATALOGUE)]
            for generation in {*added, *(of for of, page in listed if int(page) == number)}:
                name = f"{generation} {number}"
                kept = [row for row in self.page(name).rows() if row[0] not in keys]
                if rows := [*kept, *added.get(generation, Page()).rows()]:
                    self.put(CATALOGUE, name, Page.of(rows).to_bytes())
                else:
                    self.drop(CATALOGUE, name)

    def all_of[T](self, kind: str, of_type: type[T]) -> dict[str, T]:
        """By key, each entry of that kind that can be read."""
        found = {}
        try:
            keys = sorted(self.listed(kind))
        except LostError:
            self.lost.add(describe(kind, ""))
            return {}
        for key in keys:
            try:
                if value := self.value(kind, key, of_type):
                    found[key] = value
            except LostError:
                self.lost.add(describe(kind, key))
        return found

    @cached_property
    def _unindexed(self) -> dict[int, set[str]]:
        return {}
