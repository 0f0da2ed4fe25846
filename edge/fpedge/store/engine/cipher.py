"""Authenticated encryption, under a key that serves one purpose."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

KEY_BYTES, NONCE_BYTES = 32, 12
OVERHEAD = NONCE_BYTES + 16  # bytes that sealing adds: the nonce and the tag


def derive(secret: bytes, salt: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), KEY_BYTES, salt, f"fpedge {purpose}".encode()).derive(secret)


def padded(value: bytes, step: int) -> bytes:
    """To a multiple of `step`, which hides the length of a name."""
    return value + b"\1" + bytes(-(len(value) + 1) % step)


def unpadded(value: bytes) -> bytes:
    return value.rstrip(b"\0")[:-1]


class Cipher:
    """ChaCha20-Poly1305, since a Raspberry Pi before the 5 has no AES instructions."""

    def __init__(self, secret: bytes, salt: bytes, purpose: str) -> None:
        self._aead = ChaCha20Poly1305(derive(secret, salt, purpose))

    def seal(self, plain: bytes, label: bytes) -> bytes:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, plain, label)

    def open(self, sealed: bytes, label: bytes) -> bytes | None:
        """None unless this cipher sealed these very bytes under `label`."""
        try:
            return self._aead.decrypt(
                sealed[:NONCE_BYTES].ljust(NONCE_BYTES), sealed[NONCE_BYTES:], label
            )
        except InvalidTag:
            return None
