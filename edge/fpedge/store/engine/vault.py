"""Named, sealed entries, and an authenticated list of which ones exist (see docs/formats.md)."""

import itertools
import json
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from fpedge.errors import BusyError, InputError, LostError
from fpedge.store.engine import header, mirrored_db, snapshots
from fpedge.store.engine.cipher import Cipher, padded, unpadded
from fpedge.store.engine.header import Header, Seal, newest_header
from fpedge.store.engine.keys import Keys
from fpedge.store.engine.mirrored_db import DatabaseFile
from fpedge.store.engine.spill import Spill
from fpedge.system.progress import progress
from fpedge_sensors.files import sweep_drafts

# Each of these kinds has so many indexes, so that a change stays small.
NUMEROUS, INDEXES = ("finger", "person", "shared", "touch"), 64
INDEX = ""  # the name under which an index is sealed
PADDING = 256
MOST_AMENDED = 20_000  # entries; amending holds them all in memory, and rewriting does not

Value = (
    bytes | Callable[[], bytes]
)  # a function is called at the commit, so as not to hold them all


class Vault:
    """One transaction. Changes wait in memory until `commit`, which needs the folder's lock.

    A reader without that lock gives `is_changing`, which tells a torn read from damage.
    """

    def __init__(
        self,
        folder: Path,
        keys: Keys,
        files: list[DatabaseFile],
        is_changing: Callable[[], bool] = lambda: False,
    ) -> None:
        self.folder, self._keys, self._files, self._is_changing = folder, keys, files, is_changing
        self.faults: list[str] = []  # damage that cost nothing; the next commit mends it
        self._indexes: dict[str, dict[str, int]] = {}
        self._changes: dict[str, dict[str, Value | None]] = {}  # by index, then by name
        self._spent: list[int] = []  # the rows that those replace
        self._sources: dict[str, Callable[[int], bytes]] = {}  # by index, where not these files
        self.spill: Spill | None = None  # without one, every new value waits in memory
        self.shows_progress = False  # when the commit writes both files anew
        self._anew, self._snapshots_are_spent = not files, False
        self._next_keys: Keys | None = None
        self._header = Header()
        self.seal: Seal | None = None  # None until the store exists
        if files:
            self._header, self.seal, current = newest_header(files, keys)
            self._cipher = self.seal.cipher()
            self._behind = [file for file in files if file not in current]
            self.faults += [
                f"{f.path.name} is missing, damaged or out of date" for f in self._behind
            ]
        # Every write takes a new row, so an old value that is put back belongs to no entry.
        # A commit's rows are neighbours, so that they share the files' pages.
        self._new_rows = itertools.count((self._header.revision + 1) << 32 | secrets.randbits(31))

    @property
    def name(self) -> str:
        return self._header.store

    @property
    def format(self) -> int:
        return self._header.format

    def require_seal(self) -> Seal:
        if not self.seal:
            raise InputError(f"there is no store in {self.folder}. Enrol someone first.")
        return self.seal

    def indexes(self, kind: str | None = None) -> list[str]:
        known = sorted({*self._header.indexes, *self._changes})
        return [index for index in known if kind in (None, kind_of(index))]

    def kinds(self) -> list[str]:
        return sorted(set(map(kind_of, self.indexes())))

    def names(self, kind: str) -> list[str]:
        return list(self.versions(kind))

    def versions(self, kind: str) -> dict[str, int]:
        """For each name, a number that changes whenever its entry does."""
        found: dict[str, int] = {}
        for index in self.indexes(kind):
            found |= self.listed(index)
        return found

    def listed(self, index: str) -> dict[str, int]:
        """Each name in one index, and its row, as they will be after the commit."""
        if index not in self._indexes:
            row = self._header.indexes.get(index)
            self._indexes[index] = json.loads(self._read(row, index, INDEX)) if row else {}
        return self._indexes[index]

    def release(self, index: str) -> None:
        """Free the memory that an unchanged index takes. It is read again if it is needed."""
        if index not in self._changes:
            self._indexes.pop(index, None)

    def version(self, kind: str, name: str) -> int | None:
        return self.listed(index_of(kind, name)).get(name)

    def index_version(self, index: str) -> int | None:
        """A number that changes whenever an entry that it lists does; None until the commit."""
        return None if index in self._changes else self._header.indexes.get(index, 0)

    def has(self, kind: str, name: str) -> bool:
        return name in self.listed(index_of(kind, name))

    def get(self, kind: str, name: str) -> bytes | None:
        index = index_of(kind, name)
        if (row := self.listed(index).get(name)) is None:
            return None
        return self.reader(kind, name)() if index in self._changes else self._read(row, index, name)

    def reader(self, kind: str, name: str) -> Callable[[], bytes]:
        """A function that gives the entry as it is now, whatever becomes of it."""
        index = index_of(kind, name)
        value = self._changes.get(index, {}).get(name)
        if value is None and index in self._sources:
            return partial(self._sources[index], self.listed(index)[name])
        if value is None:
            return partial(self._read, self.listed(index)[name], index, name)
        return value if callable(value) else lambda: value

    def put(self, kind: str, name: str, value: Value) -> None:
        if self.spill and isinstance(value, bytes):
            value = self.spill.keep(value)
        self._set(kind, name, value)[name] = next(self._new_rows)

    def put_lost(self, kind: str, name: str) -> None:
        """List an entry that has no value, so that its loss is reported until it is mended."""

        def lost() -> bytes:
            raise _lost(kind, name)

        self.put(kind, name, lost)

    def drop(self, kind: str, name: str) -> None:
        if self.has(kind, name):
            del self._set(kind, name, None)[name]

    def abandon(self, index: str) -> None:
        """Forget every entry that an index lists, or listed before it was lost."""
        self._header.indexes.pop(index, None)
        self._indexes.pop(index, None)
        self._changes.pop(index, None)
        self._sources.pop(index, None)
        self.renew()

    def adopt(self, index: str, listed: dict[str, int], read: Callable[[int], bytes]) -> None:
        """Replace an index's entries with ones that stay elsewhere until the commit.

        `read` gives each by the number that `listed` has for it, and vouches for it.
        """
        self.abandon(index)
        self._indexes[index], self._changes[index], self._sources[index] = listed, {}, read

    def take_from(self, other: Vault, index: str) -> None:
        """Move an index's entries here from a vault that has no files."""
        self.abandon(index)
        self._indexes[index], self._changes[index] = other.listed(index), other._changes[index]
        if index in other._sources:
            self._sources[index] = other._sources[index]
        other.abandon(index)

    def abandon_all(self, kind: str | None = None) -> None:
        for index in self.indexes(kind):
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
            if file not in self._behind and file.count() != self._header.rows
        ]

    def check_files(self) -> None:
        """Notice damage to the files' own structure."""
        self.count_rows()
        self.faults += [f"{f.path.name} is malformed" for f in self._files if not f.is_sound()]

    def audit(self, indexes: Iterable[str]) -> list[tuple[str, str]]:
        """Read both copies of all that those list. Returns the kind and name of what neither holds.

        For a lost index, that is its own name and an empty one.
        """
        lost = []
        for index in indexes:
            rows = {INDEX: self._header.indexes[index]} if index in self._header.indexes else {}
            with suppress(LostError):
                rows |= self.listed(index)
            for name, row in rows.items():
                try:
                    if name in self._changes.get(index, ()):
                        self.get(kind_of(index), name)
                    elif index not in self._sources:
                        self._read(row, index, name, every_copy=True)
                except LostError:
                    lost.append((kind_of(index) if name else index, name))
        return lost

    def snapshot(self, label: str) -> None:
        """Copy the files as they were before this transaction; `--store` opens the copy."""
        self._sweep_snapshots()
        snapshots.take(self.folder, label)

    def drop_snapshots(self) -> None:
        """Have the commit drop the snapshots, except any that this transaction takes later."""
        self._snapshots_are_spent = True

    def commit(self, patience: float) -> None:
        self._sweep_snapshots()
        is_large = sum(map(len, self._changes.values())) > MOST_AMENDED
        whole = bool(self.faults or self._next_keys or self._anew or is_large)
        if not (self._changes or (whole and self.seal)):
            return
        for name in mirrored_db.FILES:
            sweep_drafts(self.folder / name)
        mirrored_db.sweep_journals(self.folder)
        if whole or not self._amend(patience):
            self._rewrite()

    def _sweep_snapshots(self) -> None:
        if self._snapshots_are_spent:
            snapshots.drop_all(self.folder)
        self._snapshots_are_spent = False

    def _amend(self, patience: float) -> bool:
        assert self.seal
        put: dict[int, bytes] = {}
        drop, indexes = {header.ROW, *self._spent}, dict(self._header.indexes)
        for index, changes in self._changes.items():
            drop.add(indexes.pop(index, header.ROW))
            if listed := self.listed(index):
                indexes[index] = next(self._new_rows)
                rows = {name: listed[name] for name in changes if name in listed}
                put.update(self._sealed(self._cipher, index, indexes[index], listed, rows))
        count = self._header.rows + len(put) + 1 - len(drop)
        put[header.ROW] = self._next_header(count, indexes).sealed(self.seal)
        for file in self._files:
            file.unlock()
        return mirrored_db.amend(self.folder, put, drop, patience)

    def _rewrite(self) -> None:
        store, seal = self._header.store, self.seal
        if self._next_keys or not seal:
            seal = Seal.fresh(self._next_keys or self._keys, store, self.folder)
        rows = self._every_row(seal)
        if self.shows_progress:
            rows = progress(rows, "writing the store", self._rows_to_write())
        mirrored_db.rewrite(self.folder, rows, self.shows_progress)
        if self._next_keys:
            snapshots.drop_all(self.folder)  # their key is about to go
            for ring in {self._keys.ring, self._next_keys.ring}:
                ring.retire(store, self.folder, but=seal.key)

    def _rows_to_write(self) -> int:
        count = 1
        for index in self.indexes():
            with suppress(LostError):
                count += len(listed) + 1 if (listed := self.listed(index)) else 0
        return count

    def _every_row(self, seal: Seal) -> Iterator[tuple[int, bytes]]:
        cipher, indexes, count = seal.cipher(), {}, 1
        for index in self.indexes():
            try:
                listed = {name: next(self._new_rows) for name in self.listed(index)}
            except LostError:  # it stays named, so that its loss is still reported
                indexes[index] = next(self._new_rows)
                continue
            if listed:
                indexes[index] = next(self._new_rows)
                for row in self._sealed(cipher, index, indexes[index], listed, listed):
                    count += 1
                    yield row
        yield header.ROW, self._next_header(count, indexes).sealed(seal)

    def _sealed(
        self, cipher: Cipher, index: str, own_row: int, listed: dict[str, int], rows: dict[str, int]
    ) -> Iterator[tuple[int, bytes]]:
        """The entries in `rows`, and then their index. One that is lost stays listed."""

        def seal(row: int, name: str, value: bytes) -> tuple[int, bytes]:
            return row, cipher.seal(padded(value, PADDING), _label(row, index, name))

        for name, row in rows.items():
            try:
                value = self.reader(kind_of(index), name)()
            except LostError:
                continue
            yield seal(row, name, value)
        yield seal(own_row, INDEX, json.dumps(listed, separators=(",", ":")).encode())

    def _next_header(self, rows: int, indexes: dict[str, int]) -> Header:
        return Header(self._header.store, self._header.revision + 1, rows, indexes)

    def _set(self, kind: str, name: str, value: Value | None) -> dict[str, int]:
        index = index_of(kind, name)
        listed, changes = self.listed(index), self._changes.setdefault(index, {})
        if name in listed and name not in changes:
            self._spent.append(listed[name])
        changes[name] = value
        return listed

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
            if self._is_changing():
                raise BusyError(f"another command is writing to {self.folder}. Try again.")
            raise _lost(index, name)
        for copy in failed:
            self.faults.append(f"{describe(index, name)} is damaged in {copy}")
        return unpadded(found)


def share_of(name: str, shares: int) -> int:
    """Names that end alike after their first ` of `, as one person's fingers do, share one."""
    return zlib.crc32((name.partition(" of ")[2] or name).encode()) % shares


def index_of(kind: str, name: str) -> str:
    return f"{kind}/{share_of(name, INDEXES)}" if kind in NUMEROUS else kind


def kind_of(index: str) -> str:
    return index.partition("/")[0]


def describe(index: str, name: str) -> str:
    kind = kind_of(index)
    return f"the {kind} entry '{name}'" if name else f"a list of {kind} entries"


def _lost(index: str, name: str) -> LostError:
    return LostError(
        f"{describe(index, name)} is damaged or was tampered with. Run `fpedge doctor`."
    )


def _label(row: int, index: str, name: str) -> bytes:
    return f"{row} {index} {name}".encode()
