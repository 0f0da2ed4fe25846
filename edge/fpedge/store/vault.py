"""Named, sealed entries, and an authenticated list of which ones exist (see docs/formats.md)."""

import json
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fpedge.errors import LostError
from fpedge.store import head as heads
from fpedge.store import twins
from fpedge.store.head import Head, Seal, newest_head
from fpedge.store.keys import Keys
from fpedge_sensors.files import drafted, make_folder, sweep_drafts

SNAPSHOTS = "snapshots"
INDEX = ""  # the name under which a kind's index is sealed
PADDING = 256  # entries grow in steps of this, which hides the length of a name


class Vault:
    """Changes wait in memory until `commit`. The caller holds the folder's lock."""

    def __init__(self, folder: Path, keys: Keys, files: list[twins.Twin], patience: float) -> None:
        self.folder, self._keys, self._files, self._patience = folder, keys, files, patience
        self.faults: list[str] = []  # damage that cost nothing; the next commit mends it
        self._indexes: dict[str, dict[str, int]] = {}
        self._changes: dict[tuple[str, str], bytes | None] = {}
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

    def version(self, kind: str) -> int:
        """A number that changes whenever an entry of this kind does."""
        return self._head.indexes.get(kind, 0)

    def kinds(self) -> list[str]:
        return sorted({*self._head.indexes, *(kind for kind, _ in self._changes)})

    def names(self, kind: str) -> list[str]:
        changed = {name: value for (of, name), value in self._changes.items() if of == kind}
        return [name for name in self._index(kind) | changed if changed.get(name, b"") is not None]

    def get(self, kind: str, name: str) -> bytes | None:
        if (kind, name) in self._changes:
            return self._changes[kind, name]
        row = self._index(kind).get(name)
        return None if row is None else self._read(row, kind, name)

    def put(self, kind: str, name: str, value: bytes) -> None:
        self._changes[kind, name] = value

    def drop(self, kind: str, name: str) -> None:
        if name in self._index(kind) or (kind, name) in self._changes:
            self._changes[kind, name] = None

    def abandon(self, kind: str) -> None:
        """Forget every entry of a kind whose list is lost."""
        indexes = {of: row for of, row in self._head.indexes.items() if of != kind}
        self._head = replace(self._head, indexes=indexes, rows=0)

    def clear(self) -> None:
        self._changes, self._indexes = {}, {}
        self._head = replace(self._head, indexes={}, rows=0)

    def renew(self) -> None:
        """The commit will write both files anew."""
        self._head = replace(self._head, rows=0)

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
        """Read both copies of everything. Returns the kind and name of what neither holds."""
        self.count_rows()
        self.faults += [f"{f.path.name} is malformed" for f in self._files if not f.is_sound()]
        lost = []
        for kind, index_row in self._head.indexes.items():
            try:
                listed = self._index(kind)
            except LostError:
                listed = {}
            for name, row in {INDEX: index_row, **listed}.items():
                try:
                    self._read(row, kind, name, every_copy=True)
                except LostError:
                    lost.append((kind, name))
        return lost

    def snapshot(self, label: str) -> None:
        """Copy the files as they were before this transaction; `--store` opens the copy."""
        make_folder(self.folder / SNAPSHOTS / label)
        for name in twins.FILES:
            if (self.folder / name).exists():
                with drafted(self.folder / SNAPSHOTS / label / name) as draft:
                    shutil.copyfile(self.folder / name, draft)

    def drop_snapshots(self) -> None:
        if (self.folder / SNAPSHOTS).exists():
            shutil.rmtree(self.folder / SNAPSHOTS)

    def commit(self) -> None:
        whole = bool(self.faults or self._next_keys or not self._head.rows)
        if not (self._changes or (whole and self.seal)):
            return
        for name in twins.FILES:
            sweep_drafts(self.folder / name)
        twins.sweep_journals(self.folder)
        if whole or not self._amend():
            self._rewrite()

    def _amend(self) -> bool:
        assert self.seal
        put, drop, indexes = {}, {heads.ROW}, dict(self._head.indexes)
        for kind in {kind for kind, _ in self._changes}:
            index = dict(self._index(kind))
            for (of, name), value in self._changes.items():
                if of == kind:
                    drop.add(index.pop(name, heads.ROW))
                    if value is not None:
                        index[name] = row = _new_row()
                        put[row] = self._cipher.seal(_padded(value), _label(row, kind, name))
            drop.add(indexes.get(kind, heads.ROW))
            indexes[kind] = row = _new_row()
            put[row] = self._cipher.seal(_padded(_dump(index)), _label(row, kind, INDEX))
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
            for ring in {self._keys.ring, self._next_keys.ring}:
                ring.retire(store, self.folder, but=seal.key)

    def _sealed_rows(self, seal: Seal) -> Iterator[tuple[int, bytes]]:
        cipher, indexes, rows = seal.cipher(), {}, 1
        for kind in self.kinds():
            index = {name: _new_row() for name in self.names(kind)}
            indexes[kind] = _new_row()
            for name, row in {INDEX: indexes[kind], **index}.items():
                try:
                    value = self.get(kind, name) if name else _dump(index)
                except LostError:  # it stays listed, so that its loss is still reported
                    continue
                rows += 1
                yield row, cipher.seal(_padded(value or b""), _label(row, kind, name))
        yield heads.ROW, Head(self._head.store, self._head.revision + 1, rows, indexes).sealed(seal)

    def _index(self, kind: str) -> dict[str, int]:
        if kind not in self._indexes:
            row = self.version(kind)
            self._indexes[kind] = json.loads(self._read(row, kind, INDEX)) if row else {}
        return self._indexes[kind]

    def _read(self, row: int, kind: str, name: str, every_copy: bool = False) -> bytes:
        found, failed = None, []
        for file in self._files:
            if plain := self._cipher.open(file.get(row), _label(row, kind, name)):
                found = plain
                if not every_copy:
                    break
            elif file not in self._behind:
                failed.append(file.path.name)
        if found is None:
            raise LostError(
                f"{describe(kind, name)} is damaged or was tampered with. Run `fpedge doctor`."
            )
        self.faults += [f"{describe(kind, name)} is damaged in {file}" for file in failed]
        return found.rstrip(b"\0")[:-1]


def describe(kind: str, name: str) -> str:
    return f"the {kind} entry '{name}'" if name else f"the list of {kind} entries"


def _new_row() -> int:
    """Every write takes a new row, so an old value that is put back belongs to no entry."""
    return secrets.randbits(62) | 1 << 62


def _label(row: int, kind: str, name: str) -> bytes:
    return f"{row} {kind} {name}".encode()


def _padded(value: bytes) -> bytes:
    return value + b"\1" + bytes(-(len(value) + 1) % PADDING)


def _dump(index: dict[str, int]) -> bytes:
    return json.dumps(index, separators=(",", ":")).encode()
