"""The key file: one key for each of a user's stores, kept apart from them."""

import json
import secrets
import subprocess
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from fpedge.errors import StoreError
from fpedge.store.engine.cipher import KEY_BYTES
from fpedge.store.engine.locking import locked
from fpedge_sensors.files import make_folder, sweep_drafts, write_whole

CREDENTIAL = "fpedge.keys"  # its name under systemd
SEALED_SUFFIX = ".cred"
LARGEST = 1 << 20

Entry = dict[str, str]


@dataclass(frozen=True)
class Keyring:
    path: Path
    lent: bool = False  # by systemd, which guards it and takes no changes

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

    def retire(self, store: str, folder: Path, but: bytes) -> None:
        """A key made for another folder stays: this store may be a copy, and that one in use."""

        def is_spent(entry: Entry) -> bool:
            ours = (entry["store"], entry["folder"]) == (store, str(folder.resolve()))
            return ours and entry["key"] != but.hex()

        if self.path.exists():
            self._change(folder, lambda entries: [e for e in entries if not is_spent(e)])

    def _change(self, held: Path, change: Callable[[list[Entry]], list[Entry]]) -> None:
        if self.lent:
            raise StoreError(
                "a systemd credential cannot take a new key. Run this outside the service, as root."
            )
        home = self.path.parent
        make_folder(home)
        with nullcontext() if home.samefile(held) else locked(home, write=True):
            entries = change(self._entries() if self.path.exists() else [])
            sweep_drafts(self.path)
            write_whole(self.path, self._through("encrypt", json.dumps({"keys": entries}).encode()))

    def _entries(self) -> list[Entry]:
        if self.path.stat().st_mode & 0o077 and not self.lent:
            raise StoreError(f"other users have access to the key. Run: chmod 600 {self.path}")
        with self.path.open("rb") as file:
            data = self._through("decrypt", file.read(LARGEST))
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

    def _through(self, verb: str, data: bytes) -> bytes:
        """systemd seals a credential to the TPM where there is one."""
        if self.path.suffix != SEALED_SUFFIX:
            return data
        command = ["systemd-creds", verb, f"--name={CREDENTIAL}", "-", "-"]
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        if done.returncode:
            raise StoreError(
                f"systemd-creds cannot {verb} {self.path}: "
                f"{done.stderr.decode(errors='replace').strip()} Run this as root, on its device."
            )
        return done.stdout
