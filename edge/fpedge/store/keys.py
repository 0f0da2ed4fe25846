"""The owner's key, kept apart from the data, and the cipher that one store derives from it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from fpedge.errors import StoreError
from fpedge_sensors.memory import sync_folder

KEY_BYTES, NONCE_BYTES = 32, 12


class Cipher:
    """ChaCha20-Poly1305, since a Raspberry Pi before the 5 has no AES instructions."""

    def __init__(self, key: bytes, salt: bytes) -> None:
        self._aead = ChaCha20Poly1305(HKDF(SHA256(), KEY_BYTES, salt, b"fpedge store").derive(key))

    def seal(self, plain: bytes, label: bytes) -> bytes:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, plain, label)

    def open(self, sealed: bytes, label: bytes) -> bytes:
        """Raises InvalidTag unless this cipher sealed these very bytes under `label`."""
        nonce = sealed[:NONCE_BYTES].ljust(NONCE_BYTES)
        return self._aead.decrypt(nonce, sealed[NONCE_BYTES:], label)


def read_key(path: Path) -> bytes:
    if not path.exists():
        raise StoreError(
            f"the store's key {path} is missing. Put it back, or name it with FPEDGE_KEY_FILE; "
            "nothing else opens the store."
        )
    if path.stat().st_mode & 0o077 and os.name == "posix":
        raise StoreError(f"other users have access to the key. Run: chmod 600 {path}")
    with path.open("rb") as file:
        key = file.read(KEY_BYTES + 1)
    if len(key) != KEY_BYTES:
        raise StoreError(f"{path} is not a key of {KEY_BYTES} bytes. Restore it from your copy.")
    return key


def ensure_key(path: Path) -> None:
    """Make the key unless it exists. It appears whole, and never replaces another."""
    if path.exists():
        return
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # owner-only from the start
        draft.write(secrets.token_bytes(KEY_BYTES))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
    # A power cut must not leave a store whose key never reached the card.
    sync_folder(path.parent)
