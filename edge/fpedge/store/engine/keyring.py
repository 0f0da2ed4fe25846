"""The key file: one key for each of a user's stores, kept apart from them."""

import json
import secrets
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from fpedge.errors import StoreError
from fpedge.store.engine import credentials
from fpedge.store.engine.cipher import KEY_BYTES
from fpedge.store.engine.locking import locked
from fpedge.system import tpm
from fpedge_sensors.files import make_folder, sweep_drafts, write_whole

CREDENTIAL = credentials.NAME
SEALED_SUFFIX = ".cred"
LARGEST = 1 << 20

Entry = dict[str, str]


@dataclass(frozen=True)
class Keyring:
    path: Path
    lent: bool = False  # by systemd, which guards it and takes no changes
    to_tpm: bool = False  # even a credential that was not sealed to the TPM before
    # A TPM is slow, and one command opens the store several times.
    _decrypted: dict[bytes, bytes] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def sealed_to(self) -> credentials.SealedTo | None:
        """None unless the file is an encrypted credential."""
        if self.path.suffix != SEALED_SUFFIX or not self.path.exists():
            return None
        with self.path.open("rb") as file:
            return credentials.sealed_to(file.read(LARGEST))

    def keys(self) -> list[bytes]:
        if not self.path.exists():
            raise StoreError(
                f"the store's key {self.path} is missing. Put it back, name it with "
                "FPEDGE_KEY_FILE, or run `fpedge restore` on a backup."
            )
        return [bytes.fromhex(entry["key"]) for entry in self._entries()]

    def add(self, store: str, folder: Path) -> bytes:
        """A new key, which is on the disk before anything is sealed with it."""
        key = secrets.token_bytes(KEY_BYTES)
        entry = {"key": key.hex(), "store": store, "folder": str(folder.resolve())}
        self._change(folder, lambda entries: [entry, *entries])
        return key

    def copy_keys(self, other: Keyring) -> None:
        """Add the keys of `other`, so that either file opens its stores."""
        theirs = other._entries()
        self._change(None, lambda entries: [*entries, *(e for e in theirs if e not in entries)])

    def retire(self, store: str, folder: Path, but: bytes) -> None:
        """A key made for another folder stays: this store may be a copy, and that one in use."""

        def is_spent(entry: Entry) -> bool:
            ours = (entry["store"], entry["folder"]) == (store, str(folder.resolve()))
            return ours and entry["key"] != but.hex()

        if self.path.exists():
            self._change(folder, lambda entries: [e for e in entries if not is_spent(e)])

    def _change(self, held: Path | None, change: Callable[[list[Entry]], list[Entry]]) -> None:
        if self.lent:
            raise StoreError(
                "a systemd credential cannot take a new key. Run this outside the service, as root."
            )
        home = self.path.parent
        make_folder(home)
        with nullcontext() if held and home.samefile(held) else locked(home, write=True):
            entries = change(self._entries() if self.path.exists() else [])
            sweep_drafts(self.path)
            write_whole(self.path, self._sealed(json.dumps({"keys": entries}).encode()))

    def _entries(self) -> list[Entry]:
        if self.path.stat().st_mode & 0o077 and not self.lent:
            raise StoreError(f"other users have access to the key. Run: chmod 600 {self.path}")
        with self.path.open("rb") as file:
            data = self._unsealed(file.read(LARGEST))
        try:
            return [
                {"key": bytes.fromhex(e["key"]).hex(), "store": e["store"], "folder": e["folder"]}
                for e in json.loads(data)["keys"]
            ]
        except ValueError, KeyError, TypeError:
            raise StoreError(
                f"{self.path} is not a key file. Name the right one with FPEDGE_KEY_FILE, or move "
                "it away and run `fpedge restore` on a backup."
            ) from None

    def _sealed(self, data: bytes) -> bytes:
        """A credential stays sealed to what it was. A new one is sealed to the TPM, if any."""
        if self.path.suffix != SEALED_SUFFIX:
            return data
        is_new = not self.path.exists()
        to_tpm = self.to_tpm or self.sealed_to() == "tpm" or (is_new and tpm.is_present())
        sealed = credentials.encrypt(data, to_tpm, self.path)
        self._decrypted[sealed] = data
        return sealed

    def _unsealed(self, data: bytes) -> bytes:
        if self.path.suffix != SEALED_SUFFIX:
            return data
        if data not in self._decrypted:
            self._decrypted[data] = credentials.decrypt(data, self.path)
        return self._decrypted[data]
