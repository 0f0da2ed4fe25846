"""Named, sealed entries, and an authenticated list of which ones exist (see docs/formats.md)."""

import json
import secrets
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from fpedge.errors import InputError, LostError
from fpedge.store import head as heads
from fpedge.store import twins
from fpedge.store.cipher import padded, unpadded
from fpedge.store.head import Head, Seal, newest_head
from fpedge.store.keys import Keys
from fpedge.store.records import owner_of
from fpedge_sensors.files import drafted, make_folder, sweep_drafts

SNAPSHOTS = "snapshots"
FINGER, PERSON, SHARED = "finger", "person", "shared"
NUMEROUS, INDEXES = (FINGER, PERSON, SHARED), 64  # each has so many, so that a change stays small
INDEX = ""  # the name under which an index is sealed
PADDING = 256


class Vault:
    """Changes wait in memory until `commit`. The caller holds the folder's lock."""

    def __init__(self, folder: Path, keys: Keys, files: list[twins.Twin], patience: float) -> None:
        self.folder, self._keys, self._files, self._patience = folder, keys, files, patience
        self.faults: list[str] = []  # damage that cost nothing; the next commit mends it
        self._indexes: dict[str, dict[str, int]] = {}
        self._changes: dict[str, dict[str, bytes | None]] = {}  # by index, then by name
        self._spent: set[int] = set()  # the rows that those replace
        self._anew, self._snapshots_are_spent = not files, False
        self._next_keys: Keys | None = None
        self._head = Head()
        self.seal: Seal | None = None  # None until the store exists
        if files:
            self._head, self.seal, current = newest_head(files, keys)
            self._cipher = self.seal.cipher()
            self._behind = [file for file in files if file not in current]
            self.faults += [
                f"{f.path.name} is missing, damaged or out of date" for f in self._behind
            ]

    @property
    def name(self) -> str:
        return self._head.store

    def require_seal(self) -> Seal:
        if not self.seal:
            raise InputError(f"there is no store in {self.folder}. Enrol someone first.")
        return self.seal

    def kinds(self) -> list[str]:
        return sorted({kind_of(index) for index in (*self._head.indexes, *self._changes)})

    def names(self, kind: str, beside: str | None = None) -> list[str]:
        """With `beside`, only those in the index that would list that name."""
        return list(self.versions(kind, beside))

    def versions(self, kind: str, beside: str | None = None) -> dict[str, int]:
        """For each name, a number that changes whenever its entry does."""
        known = sorted({*self._head.indexes, *self._changes}) if beside is None else []
        found: dict[str, int] = {}
        for index in [index_of(kind, beside)] if beside else known:
            if kind_of(index) == kind:
                found |= self._rows(index)
        return found

    def get(self, kind: str, name: str) -> bytes | None:
        index = index_of(kind, name)
        if name in self._changes.get(index, ()):
            return self._changes[index][name]
        row = self._rows(index).get(name)
        return None if row is None else self._read(row, index, name)

    def put(self, kind: str, name: str, value: bytes) -> None:
        self._set(kind, name, value)[name] = _new_row()

    def drop(self, kind: str, name: str) -> None:
        if name in self._rows(index_of(kind, name)):
            del self._set(kind, name, None)[name]

    def abandon(self, index: str) -> None:
        """Forget every entry that an index lists, or listed before it was lost."""
        self._head.indexes.pop(index, None)
        self._indexes.pop(index, None)
        self._changes.pop(index, None)
        self.renew()

    def abandon_all(self, kind: str | None = None) -> None:
        for index in {*self._head.indexes, *self._changes}:
            if kind in (None, kind_of(index)):
                self.abandon(index)

    def changed_kinds(self) -> set[str]:
        return set(map(kind_of, self._changes))

    def renew(self) -> None:
        """The commit will write both files anew."""
        self._anew = True

    def rotate(self, keys: Keys) -> None:
        """The commit will seal everything under a new key from `keys`, and destroy the old one."""
        self._next_keys = keys

    def count_rows(self) -> None:
        """Notice rows that were put in. Not being listed, they are never read."""
        self.faults += [
            f"{file.path.name} has had rows added or removed"
            for file in self._files
            if file not in self._behind and file.count() != self._head.rows
        ]

    def audit(self) -> list[tuple[str, str]]:
        """Read both copies of everything. Returns the kind and name of what neither holds.

        For a lost index, that is its own name and an empty one.
        """
        self.count_rows()
        self.faults += [f"{f.path.name} is malformed" for f in self._files if not f.is_sound()]
        lost = []
        for index, index_row in self._head.indexes.items():
            try:
                listed = self._rows(index)
            except LostError:
                listed = {}
            for name, row in {INDEX: index_row, **listed}.items():
                try:
                    if name not in self._changes.get(index, ()):
                        self._read(row, index, name, every_copy=True)
                except LostError:
                    lost.append((kind_of(index) if name else index, name))
        return lost

    def snapshot(self, label: str) -> None:
        """Copy the files as they were before this transaction; `--store` opens the copy."""
        self._sweep_snapshots()
        make_folder(self.folder / SNAPSHOTS / label)
        for name in twins.FILES:
            if (self.folder / name).exists():
                with drafted(self.folder / SNAPSHOTS / label / name) as draft:
                    shutil.copyfile(self.folder / name, draft)

    def drop_snapshots(self) -> None:
        """At the commit, and before any that this transaction takes."""
        self._snapshots_are_spent = True

    def _sweep_snapshots(self) -> None:
        if self._snapshots_are_spent and (self.folder / SNAPSHOTS).exists():
            shutil.rmtree(self.folder / SNAPSHOTS)
        self._snapshots_are_spent = False

    def commit(self) -> None:
        self._sweep_snapshots()
        whole = bool(self.faults or self._next_keys or self._anew)
        if not (self._changes or (whole and self.seal)):
            return
        for name in twins.FILES:
            sweep_drafts(self.folder / name)
        twins.sweep_journals(self.folder)
        if whole or not self._amend():
            self._rewrite()

    def _amend(self) -> bool:
        assert self.seal
        put, drop, indexes = {}, {heads.ROW, *self._spent}, dict(self._head.indexes)
        for index, changes in self._changes.items():
            drop.add(indexes.pop(index, heads.ROW))
            if listed := self._rows(index):
                indexes[index] = _new_row()
                for name, value in {**changes, INDEX: _dump(listed)}.items():
                    if value is not None:
                        row = listed[name] if name else indexes[index]
                        put[row] = self._cipher.seal(
                            padded(value, PADDING), _label(row, index, name)
                        )
        rows = self._head.rows + len(put) + 1 - len(drop)
        head = Head(self._head.store, self._head.revision + 1, rows, indexes)
        put[heads.ROW] = head.sealed(self.seal)
        return twins.amend(self.folder, put, drop, self._patience)

    def _rewrite(self) -> None:
        store, seal = self._head.store, self.seal
        if self._next_keys or not seal:
            seal = Seal.fresh(self._next_keys or self._keys, store, self.folder)
        twins.rewrite(self.folder, self._sealed_rows(seal))
        if self._next_keys:
            self.drop_snapshots()  # their key is about to go
            self._sweep_snapshots()
            for ring in {self._keys.ring, self._next_keys.ring}:
                ring.retire(store, self.folder, but=seal.key)

    def _sealed_rows(self, seal: Seal) -> Iterator[tuple[int, bytes]]:
        cipher, indexes, rows = seal.cipher(), {}, 1
        for index in filter(self._rows, {*self._head.indexes, *self._changes}):
            listed = {name: _new_row() for name in self._rows(index)}
            indexes[index] = _new_row()
            for name, row in {INDEX: indexes[index], **listed}.items():
                try:
                    value = self.get(kind_of(index), name) if name else _dump(listed)
                except LostError:  # it stays listed, so that its loss is still reported
                    continue
                rows += 1
                yield row, cipher.seal(padded(value or b"", PADDING), _label(row, index, name))
        yield heads.ROW, Head(self._head.store, self._head.revision + 1, rows, indexes).sealed(seal)

    def _set(self, kind: str, name: str, value: bytes | None) -> dict[str, int]:
        index = index_of(kind, name)
        listed, changes = self._rows(index), self._changes.setdefault(index, {})
        if name in listed and name not in changes:
            self._spent.add(listed[name])
        changes[name] = value
        self._changed(kind, name)
        return listed

    def _changed(self, kind: str, name: str) -> None:
        """For what is derived from entries."""

    def _rows(self, index: str) -> dict[str, int]:
        """By name, as they will be after the commit."""
        if index not in self._indexes:
            row = self._head.indexes.get(index)
            self._indexes[index] = json.loads(self._read(row, index, INDEX)) if row else {}
        return self._indexes[index]

    def _read(self, row: int, index: str, name: str, every_copy: bool = False) -> bytes:
        found, failed = None, []
        for file in self._files:
            if plain := self._cipher.open(file.get(row), _label(row, index, name)):
                found = plain
                if not every_copy:
                    break
            elif file not in self._behind:
                failed.append(file.path.name)
        if found is None:
            raise LostError(
                f"{describe(index, name)} is damaged or was tampered with. Run `fpedge doctor`."
            )
        self.faults += [f"{describe(index, name)} is damaged in {file}" for file in failed]
        return unpadded(found)


def share_of(name: str, shares: int) -> int:
    """All of a person's fingers fall in one share."""
    return zlib.crc32((owner_of(name)[0] or name).encode()) % shares


def index_of(kind: str, name: str) -> str:
    return f"{kind}/{share_of(name, INDEXES)}" if kind in NUMEROUS else kind


def kind_of(index: str) -> str:
    return index.partition("/")[0]


def describe(index: str, name: str) -> str:
    kind = kind_of(index)
    return f"the {kind} entry '{name}'" if name else f"a list of {kind} entries"


def _new_row() -> int:
    """Every write takes a new row, so an old value that is put back belongs to no entry."""
    return secrets.randbits(62) | 1 << 62


def _label(row: int, index: str, name: str) -> bytes:
    return f"{row} {index} {name}".encode()


def _dump(index: dict[str, int]) -> bytes:
    return json.dumps(index, separators=(",", ":")).encode()
