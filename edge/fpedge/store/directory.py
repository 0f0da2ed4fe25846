"""Everyone's name and id, so that finding one person opens nobody else's entry.

It repeats what people's own entries say, so either is rebuilt from the other.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fpedge.access.model import Person, generated_id
from fpedge.access.names import BY_ID, fold_id, fold_name
from fpedge.errors import InputError, LostError
from fpedge.store.engine.vault import INDEXES, share_of
from fpedge.store.entries import Entries

PERSON, DIRECTORY = "person", "directory"
KEY = re.compile(r"\b[0-9a-f]{24}\b")


class Label(NamedTuple):
    name: str
    member_id: str | None


class Directory:
    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._pages: dict[int, dict[str, Label]] = {}
        self._lookups: dict[Callable[[str, Label], str], dict[str, tuple[str, ...]]] = {}

    def labels(self) -> Iterator[tuple[str, Label]]:
        """Each person's key and label."""
        for number in range(INDEXES):
            yield from self._page(number).items()

    def by_name(self) -> list[str]:
        """Everyone's key, in the order of their names, and then of their ids."""
        order = {
            key: f"{label.name.casefold()}\0{label.member_id or generated_id(key)}"
            for key, label in self.labels()
        }
        return sorted(order, key=order.__getitem__)

    def keys_in(self, share: int) -> list[str]:
        """Those of the people whose entries one index lists."""
        return list(self._page(share))

    def label(self, key: str) -> Label | None:
        return self._page(share_of(key, INDEXES)).get(key)

    def name(self, key: str) -> str:
        return label.name if (label := self.label(key)) else f"unknown {generated_id(key)}"

    def with_names(self, text: str) -> str:
        """A message about entries, with people's names in place of their keys."""
        return KEY.sub(lambda key: one.name if (one := self.label(key[0])) else key[0], text)

    def set(self, key: str, label: Label | None) -> None:
        """None takes the person out."""
        page = self._page(number := share_of(key, INDEXES))
        if (before := page.get(key)) == label:
            return
        for field, lookup in self._lookups.items():
            if before:
                old = field(key, before)
                lookup[old] = tuple(other for other in lookup.get(old, ()) if other != key)
            if label:
                _add(lookup, field(key, label), key)
        if label:
            page[key] = label
        else:
            del page[key]
        self._entries.set_value(DIRECTORY, str(number), page)

    def save(self) -> None:
        """Write every page anew, those that were recovered from people's entries too."""
        pages = {number: self._page(number) for number in range(INDEXES)}
        self._entries.abandon(DIRECTORY)
        for number, page in pages.items():
            if page:
                self._entries.set_value(DIRECTORY, str(number), page)

    def named(self, name: str) -> list[str]:
        """The keys of those with that name. Of names that fold alike, the closer spelling wins."""
        alike = self._lookup(_folded_name).get(fold_name(name), ())
        closer = [key for key in alike if self.name(key).casefold() == name.casefold()]
        return closer or list(alike)

    def with_id(self, person_id: str) -> list[str]:
        """The keys of those whose member id, or else whose generated one, that is."""
        if found := self._lookup(_folded_id).get(fold_id(person_id)):
            return list(found)
        if not re.fullmatch("p[0-9a-f]+", person_id := person_id.lower()):
            return []
        return list(self._lookup(_generated_id).get(person_id, ()))

    def find(self, who: str) -> str | None:
        """The key of the one person whom a name, or `id:` and an id, stands for."""
        keys = self.with_id(who.removeprefix(BY_ID)) if who.startswith(BY_ID) else []
        keys = keys or self.named(who)
        if len(keys) > 1:
            raise InputError(f"{who} could be {self._choices(keys)}. Name one of those.")
        return keys[0] if keys else None

    def clashes(self) -> list[str]:
        """Where people share a name that member ids do not tell apart, or share an id."""
        found = []
        for keys in self._lookup(_folded_name).values():
            if len(keys) > 1 and not all(map(self._member_id, keys)):
                found.append(
                    f"{len(keys)} people are called {self.name(keys[0])}: {self._choices(keys)}. "
                    "Rename or delete one."
                )
        for member_id, keys in self._lookup(_folded_id).items():
            if len(keys) > 1:
                found.append(f"the id {member_id} is {self._choices(keys)}. Give one another.")
        return found

    def _choices(self, keys: Sequence[str]) -> str:
        ids = [self._member_id(key) or generated_id(key) for key in keys]
        if len(set(map(fold_id, ids))) < len(ids):
            ids = list(map(generated_id, keys))
        return " or ".join(
            f"{BY_ID}{one} ({self.name(k)})" for one, k in zip(ids, keys, strict=True)
        )

    def _member_id(self, key: str) -> str | None:
        return label.member_id if (label := self.label(key)) else None

    def _lookup(self, field: Callable[[str, Label], str]) -> dict[str, tuple[str, ...]]:
        if field not in self._lookups:
            lookup = self._lookups[field] = {}
            for key, label in self.labels():
                _add(lookup, field(key, label), key)
        return self._lookups[field]

    def _page(self, number: int) -> dict[str, Label]:
        if number not in self._pages:
            try:
                page = self._entries.value(DIRECTORY, str(number), dict[str, Label])
            except LostError:
                page = self._from_people(number)
            self._pages[number] = page or {}
        return self._pages[number]

    def _from_people(self, number: int) -> dict[str, Label]:
        page = {}
        with suppress(LostError):
            for key in self._entries.listed(f"{PERSON}/{number}"):
                with suppress(LostError):
                    if person := self._entries.value(PERSON, key, Person):
                        page[key] = Label(person.name, person.member_id)
        return page


def _add(lookup: dict[str, tuple[str, ...]], value: str, key: str) -> None:
    if value:  # or everyone with no member id would share one
        lookup[value] = (*lookup.get(value, ()), key)


def _folded_name(_key: str, label: Label) -> str:
    return fold_name(label.name)


def _folded_id(_key: str, label: Label) -> str:
    return fold_id(label.member_id or "")


def _generated_id(key: str, _label: Label) -> str:
    return generated_id(key)
