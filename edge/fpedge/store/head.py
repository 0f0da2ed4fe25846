"""The row that says which key opens a store, and which other rows belong to it."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, get_args

from fpedge.errors import StoreError, WrongKeyError
from fpedge.store.cipher import Cipher
from fpedge.store.keys import Keys, Lock
from fpedge.store.twins import Twin

ROW, SALT_BYTES = 0, 16
LOCKS: tuple[Lock, ...] = get_args(Lock)


@dataclass(frozen=True)
class Seal:
    lock: Lock
    salt: bytes
    key: bytes = field(repr=False)

    @classmethod
    def fresh(cls, keys: Keys, store: str, folder: Path) -> "Seal":
        salt = secrets.token_bytes(SALT_BYTES)
        return cls(keys.lock, salt, keys.fresh(store, folder, salt))

    def cipher(self) -> Cipher:
        return Cipher(self.key, self.salt, "store")


@dataclass(frozen=True)
class Head:
    store: str = field(default_factory=lambda: secrets.token_hex(8))
    revision: int = 0
    rows: int = 0  # in each file, this one included
    indexes: dict[str, int] = field(default_factory=dict)  # their rows

    def sealed(self, seal: Seal) -> bytes:
        preamble = bytes([LOCKS.index(seal.lock)]) + seal.salt
        return preamble + seal.cipher().seal(json.dumps(vars(self)).encode(), preamble)


def newest_head(twins: Sequence[Twin], keys: Keys) -> tuple[Head, Seal, list[Twin]]:
    """The latest head that the keys open, and the files that hold it."""
    opened: dict[Twin, tuple[Head, Seal]] = {}
    refusals = []
    known = cache(keys.candidates)  # unsealing a credential is slow
    # A damaged byte must not ask for a passphrase when the other file opens without one.
    for twin, value in sorted(((t, t.get(ROW)) for t in twins), key=lambda pair: pair[1][:1]):
        try:
            if objection := twin.objection():
                raise StoreError(objection)
            if found := _open(value, keys, known, twin, [seal.lock for _, seal in opened.values()]):
                opened[twin] = found
        except StoreError as refusal:
            refusals.append(refusal)
    folder = twins[0].path.parent
    if not opened:
        damaged = f"the store in {folder} is damaged. Run `fpedge restore --replace` on a backup."
        raise refusals[0] if refusals else StoreError(damaged)
    if len({head.store for head, _ in opened.values()}) > 1:
        raise StoreError(
            f"the two files in {folder} are of different stores. Remove the one that is not yours."
        )
    head, seal = max(opened.values(), key=lambda found: found[0].revision)
    return head, seal, [twin for twin in twins if opened.get(twin) == (head, seal)]


def _open(
    value: bytes,
    keys: Keys,
    candidates: Callable[[Lock, bytes], list[bytes]],
    twin: Twin,
    known: list[Lock],
) -> tuple[Head, Seal] | None:
    preamble, sealed = value[: 1 + SALT_BYTES], value[1 + SALT_BYTES :]
    if not sealed or preamble[0] >= len(LOCKS):
        return None
    lock, salt = LOCKS[preamble[0]], preamble[1:]
    if known and lock not in known:
        return None
    for key in candidates(lock, salt):
        if plain := Seal(lock, salt, key).cipher().open(sealed, preamble):
            fields: dict[str, Any] = json.loads(plain)
            return Head(**fields), Seal(lock, salt, key)
    source, mend = (
        ("that passphrase", "Try again")
        if lock == "passphrase"
        else (f"the key {keys.ring.path}", "Name the right one with FPEDGE_KEY_FILE")
    )
    raise WrongKeyError(
        f"{source} does not open {twin.path}. {mend}, or restore a backup with --replace."
    )
