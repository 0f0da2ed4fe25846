"""One encrypted file that a recovery phrase alone restores (see docs/formats.md).

The store keeps only the phrase's public key: it can write backups, and cannot read them.
"""

import hmac
import itertools
import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from fpedge.errors import InputError
from fpedge.store import phrase as phrases
from fpedge.store.engine.cipher import KEY_BYTES, Cipher

MAGIC = b"FPEDGE BACKUP\n"
VERSION, RELEASED_VERSION = 2, 1
TAG_BYTES = 16
LENGTH = struct.Struct("<I")
LARGEST_ENTRY = 1 << 27
MADE = "made"  # the kind of the last entry, which shows that the file is whole


@dataclass(frozen=True)
class Backup:
    version: int
    made: str
    entries: dict[tuple[str, str], bytes]  # by kind and name


@dataclass(frozen=True)
class Heading:
    version: int
    key: bytes  # public, and made for this file
    tag: bytes = b""  # by which the store that wrote the file knows it; nobody else can link two

    @classmethod
    def read(cls, file: IO[bytes]) -> Heading | None:
        """None unless the file begins as a backup does."""
        start = file.read(len(MAGIC) + 1 + KEY_BYTES)
        if start[: -1 - KEY_BYTES] != MAGIC:
            return None
        version = start[len(MAGIC)]
        tag = b"" if version == RELEASED_VERSION else file.read(TAG_BYTES)
        return cls(version, start[-KEY_BYTES:], tag)

    def to_bytes(self) -> bytes:
        return MAGIC + bytes([self.version]) + self.key + self.tag

    def is_from(self, origin: str) -> bool:
        return self.tag == _tag(origin, self.key)


class BackupWriter:
    """Writes entries in turn. A later one replaces an earlier one of the same kind and name."""

    def __init__(self, file: IO[bytes], recipient: str, origin: str) -> None:
        ours, theirs = X25519PrivateKey.generate(), bytes.fromhex(recipient)
        public = ours.public_key().public_bytes_raw()
        heading = Heading(VERSION, public, _tag(origin, public)).to_bytes()
        shared = ours.exchange(X25519PublicKey.from_public_bytes(theirs))
        self._cipher = Cipher(shared, heading + theirs, "backup")
        self._file, self._numbers = file, itertools.count()
        file.write(heading)

    def add(self, kind: str, name: str, value: bytes | None) -> None:
        """None withdraws an entry that was written earlier."""
        plain = json.dumps([kind, name]).encode() + (b"" if value is None else b"\n" + value)
        sealed = self._cipher.seal(plain, b"%d" % next(self._numbers))
        self._file.write(LENGTH.pack(len(sealed)) + sealed)

    def finish(self, made: str) -> None:
        self.add(MADE, made, b"")
        self._file.flush()


def read_backup(path: Path, phrase: str) -> Backup:
    entries: dict[tuple[str, str], bytes] = {}
    with path.open("rb") as file:
        version, cipher = _open_heading(file, path, phrases.private_key(phrase))
        for number in itertools.count():
            (length,) = LENGTH.unpack(file.read(LENGTH.size).ljust(LENGTH.size, b"\0"))
            plain = cipher.open(file.read(min(length, LARGEST_ENTRY)), b"%d" % number)
            if plain is None:
                cause = "is damaged or cut short" if number else "has another phrase, or is damaged"
                raise InputError(f"{path} {cause}. Nothing was restored. Try another backup.")
            line, has_value, value = plain.partition(b"\n")
            kind, name = json.loads(line)
            if kind == MADE:
                break
            if has_value:
                entries[kind, name] = value
            else:
                entries.pop((kind, name), None)
    return Backup(version, name, entries)


def _open_heading(file: IO[bytes], path: Path, key: X25519PrivateKey) -> tuple[int, Cipher]:
    if not (heading := Heading.read(file)):
        raise InputError(f"{path} is not a backup. Name a file that `fpedge backup` wrote.")
    if heading.version not in (VERSION, RELEASED_VERSION):
        raise InputError(f"{path} is damaged, or of a newer format. Upgrade fpedge.")
    try:
        shared = key.exchange(X25519PublicKey.from_public_bytes(heading.key))
    except ValueError:
        raise InputError(f"{path} is damaged. Try another backup.") from None
    salt = heading.to_bytes() + key.public_key().public_bytes_raw()
    return heading.version, Cipher(shared, salt, "backup")


def _tag(origin: str, key: bytes) -> bytes:
    return hmac.digest(origin.encode(), key, "sha256")[:TAG_BYTES]
