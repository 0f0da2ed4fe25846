"""The row that says which key opens a store, and which other rows belong to it."""

import json
import secrets
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import get_args

from fpedge.errors import StoreError, WrongKeyError
from fpedge.store.engine.cipher import Cipher
from fpedge.store.engine.keys import Keys, Lock
from fpedge.store.engine.mirrored_db import OLDEST_VERSION, VERSION, DatabaseFile

ROW, SALT_BYTES = 0, 16
LOCKS: tuple[Lock, ...] = get_args(Lock)


@dataclass(frozen=True)
class Seal:
    lock: Lock
    salt: bytes
    key: bytes = field(repr=False)

    @classmethod
    def fresh(cls, keys: Keys, store: str, folder: Path) -> Seal:
        salt = secrets.token_bytes(SALT_BYTES)
        return cls(keys.lock, salt, keys.fresh(store, folder, salt))

    def cipher(self) -> Cipher:
        return Cipher(self.key, self.salt, "store")


@dataclass(frozen=True)
class Header:
    store: str = field(default_factory=lambda: secrets.token_hex(8))
    revision: int = 0
    rows: int = 0  # in each file, this one included
    indexes: dict[str, int] = field(default_factory=dict)  # their rows
    format: int = VERSION

    def sealed(self, seal: Seal) -> bytes:
        preamble = bytes([LOCKS.index(seal.lock)]) + seal.salt
        plain = zlib.compress(json.dumps(vars(self)).encode())  # every commit writes it
        return preamble + seal.cipher().seal(plain, preamble)

    @classmethod
    def from_plain(cls, plain: bytes) -> Header:
        if plain.startswith(b"{"):
            return cls(**json.loads(plain), format=OLDEST_VERSION)
        return cls(**json.loads(zlib.decompress(plain)))


def needs_passphrase(files: Sequence[DatabaseFile]) -> bool:
    locks = {file.get(ROW)[:1] for file in files}
    return bytes([LOCKS.index("passphrase")]) in locks and bytes([LOCKS.index("key")]) not in locks


def newest_header(
    files: Sequence[DatabaseFile], keys: Keys
) -> tuple[Header, Seal, list[DatabaseFile]]:
    """The latest header that the keys open, and the files that hold it."""
    opened: dict[DatabaseFile, tuple[Header, Seal]] = {}
    refusals = []
    known = cache(keys.candidates)  # unsealing a credential is slow
    # A damaged byte must not ask for a passphrase when the other file opens without one.
    for file, value in sorted(((t, t.get(ROW)) for t in files), key=lambda pair: pair[1][:1]):
        try:
            if objection := file.objection():
                raise StoreError(objection)
            if found := _open(value, keys, known, file, [seal.lock for _, seal in opened.values()]):
                opened[file] = found
        except StoreError as refusal:
            refusals.append(refusal)
    folder = files[0].path.parent
    if not opened:
        damaged = f"the store in {folder} is damaged. Run `fpedge restore --replace` on a backup."
        raise refusals[0] if refusals else StoreError(damaged)
    if len({header.store for header, _ in opened.values()}) > 1:
        raise StoreError(
            f"the two files in {folder} are of different stores. Remove the one that is not yours."
        )
    header, seal = max(opened.values(), key=lambda found: found[0].revision)
    return header, seal, [file for file in files if opened.get(file) == (header, seal)]


def _open(
    value: bytes,
    keys: Keys,
    candidates: Callable[[Lock, bytes], list[bytes]],
    file: DatabaseFile,
    known: list[Lock],
) -> tuple[Header, Seal] | None:
    preamble, sealed = value[: 1 + SALT_BYTES], value[1 + SALT_BYTES :]
    if not sealed or preamble[0] >= len(LOCKS):
        return None
    lock, salt = LOCKS[preamble[0]], preamble[1:]
    if known and lock not in known:
        return None
    for key in candidates(lock, salt):
        if plain := Seal(lock, salt, key).cipher().open(sealed, preamble):
            return Header.from_plain(plain), Seal(lock, salt, key)
    source, mend = (
        ("that passphrase", "Try again")
        if lock == "passphrase"
        else (f"the key {keys.ring.path}", "Name the right one with FPEDGE_KEY_FILE")
    )
    raise WrongKeyError(
        f"{source} does not open {file.path}. {mend}, or restore a backup with --replace."
    )
