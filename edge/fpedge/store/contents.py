"""What a store holds: fingers, their catalogue, and small facts beside them."""

import json
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from fpedge.errors import InputError, LostError
from fpedge.names import person_key
from fpedge.store.catalogue import Page, page_number, pages_of
from fpedge.store.keyring import Keyring
from fpedge.store.keys import Keys
from fpedge.store.records import Record, owner_of
from fpedge.store.vault import FINGER, Vault

CATALOGUE, SETTING, NETWORKS, TRACES = "catalogue", "setting", "networks", "traces"
DAMAGE = "mended damage"  # kept until `doctor --repair`, since a card that fails once will again


class Store(Vault):
    actor = ""  # whom the log names for a change

    @classmethod
    def in_memory(cls, records: Iterable[Record]) -> "Store":
        """For measurements. It is never committed."""
        store = cls(Path(), Keys(Keyring(Path())), [], 0)
        for record in records:
            store.add(record)
        return store

    def record(self, key: str) -> Record | None:
        data = self.get(FINGER, key)
        return Record.from_bytes(data) if data else None

    def records(self, keys: Iterable[str], lost: set[str]) -> Iterator[Record]:
        """Keys whose records fail authentication in both files are added to `lost`."""
        for key in keys:
            try:
                yield from filter(None, [self.record(key)])
            except LostError:
                lost.add(key)

    def fingers_of(self, user: str, finger: str | None = None) -> list[str]:
        """Their records' keys."""
        beside = self.names(FINGER, beside=f"any of {person_key(user)}")
        return [key for key in beside if is_of(key, user, finger)]

    def require_owned_by(self, user: str, finger: str | None = None) -> list[Record]:
        lost: set[str] = set()
        if owned := list(self.records(self.fingers_of(user, finger), lost)):
            return owned
        require_whole(lost)
        raise not_enrolled(user, finger)

    def add(self, record: Record) -> None:
        """In place of any earlier record of that person's finger."""
        self.put(FINGER, record.key, record.to_bytes())

    def fact(self, name: str, default: Any = None, kind: str = SETTING) -> Any:
        data = self.get(kind, name)
        return default if data is None else json.loads(data)

    def keep(self, name: str, fact: Any, kind: str = SETTING) -> None:
        self.put(kind, name, json.dumps(fact).encode())

    def catalogue(self) -> dict[str, int]:
        """Each page's name, `GENERATION NUMBER`, and its version."""
        changed, self._uncatalogued = self._uncatalogued, {}
        for number, keys in changed.items():
            added = pages_of(self.records(sorted(keys), set()))
            listed = [name.split() for name in self.names(CATALOGUE)]
            for generation in {*added, *(of for of, page in listed if int(page) == number)}:
                name = f"{generation} {number}"
                if (page := self.page(name).without(keys) + added.get(generation, Page())).keys:
                    self.put(CATALOGUE, name, page.to_bytes())
                else:
                    self.drop(CATALOGUE, name)
        return self.versions(CATALOGUE)

    def page(self, name: str) -> Page:
        try:
            data = self.get(CATALOGUE, name)
        except LostError:  # the records say all that it did
            generation, number = name.split()
            keys = [key for key in self.names(FINGER) if page_number(key) == int(number)]
            return pages_of(self.records(keys, set())).get(generation, Page())
        return Page.from_bytes(data) if data else Page()

    def catalogue_anew(self) -> None:
        self.abandon(CATALOGUE)
        for key in self.names(FINGER):
            self._changed(FINGER, key)

    def forget_damage(self) -> None:
        """The commit writes both files anew."""
        self.faults.clear()
        self.drop(SETTING, DAMAGE)
        self.renew()

    def commit(self) -> None:
        if self._uncatalogued:
            self.catalogue()
        super().commit()

    def _changed(self, kind: str, name: str) -> None:
        if kind == FINGER:
            self._uncatalogued.setdefault(page_number(name), set()).add(name)

    @cached_property
    def _uncatalogued(self) -> dict[int, set[str]]:
        return {}


def require_whole(lost: Collection[str]) -> None:
    if lost:
        raise LostError(
            f"these records are damaged or were tampered with: {', '.join(sorted(lost))}. "
            "Restore a backup, enrol them again, or run `fpedge delete --damaged`."
        )


def is_of(key: str, user: str, finger: str | None = None) -> bool:
    person, which = owner_of(key)
    return person == person_key(user) and finger in (None, which)


def not_enrolled(user: str, finger: str | None = None) -> InputError:
    missing = f"the {finger} of {user}" if finger else user
    return InputError(f"{missing} is not enrolled. `fpedge list` shows who is.")
