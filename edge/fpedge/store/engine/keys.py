"""Where a store's key comes from: a key file, a systemd credential or a passphrase."""

import hashlib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from fpedge.errors import StoreError
from fpedge.store.engine.cipher import KEY_BYTES
from fpedge.store.engine.keyring import Keyring

Lock = Literal["key", "passphrase"]
SHORTEST_PASSPHRASE = 12
SCRYPT_COST = 1 << 16  # 64 MB, which a Pi Zero 2 W can spare
# 4 MB, which the service can spare, gone through eight times. The hash is encrypted too.
LIGHT_COST, LIGHT_PASSES = 1 << 12, 8


def no_passphrase() -> str:
    raise StoreError("the store needs its passphrase. Set FPEDGE_PASSPHRASE, or use a terminal.")


@dataclass
class Keys:
    ring: Keyring
    ask: Callable[[], str] = no_passphrase
    lock: Lock = "key"  # for a store that is made, or given a new key
    _stretched: dict[bytes, bytes] = field(default_factory=dict, init=False, repr=False)

    def candidates(self, lock: Lock, salt: bytes) -> list[bytes]:
        return [self._stretch(salt)] if lock == "passphrase" else self.ring.keys()

    def fresh(self, store: str, folder: Path, salt: bytes) -> bytes:
        if self.lock == "key":
            return self.ring.add(store, folder)
        self.prepare()
        return self._stretch(salt)

    def prepare(self) -> None:
        """Ask for a new passphrase, and check it, before any lock is taken."""
        if self.lock == "passphrase" and len(self.passphrase) < SHORTEST_PASSPHRASE:
            raise StoreError(
                f"the passphrase is too short. Use {SHORTEST_PASSPHRASE} characters or more."
            )

    @property
    def has_asked(self) -> bool:
        return "passphrase" in vars(self)

    @cached_property
    def passphrase(self) -> str:
        return unicodedata.normalize("NFKC", self.ask()).strip()

    def _stretch(self, salt: bytes) -> bytes:
        if salt not in self._stretched:
            typed = self.passphrase.encode(errors="surrogateescape")
            self._stretched[salt] = stretch(typed, salt)
        return self._stretched[salt]


def stretch(secret: bytes, salt: bytes, cost: int = SCRYPT_COST, passes: int = 1) -> bytes:
    return Scrypt(salt, KEY_BYTES, cost, r=8, p=passes).derive(secret)


def slow_hash(typed: bytes, salt: bytes) -> str:
    """Of a PIN or a password, which the running service must be able to check."""
    return stretch(typed, salt, LIGHT_COST, LIGHT_PASSES).hex()


def fast_hash(secret: str) -> str:
    """Of a secret that is random and too long to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
