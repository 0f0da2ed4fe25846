"""One encrypted file that a recovery phrase alone restores (see docs/formats.md).

The store keeps only the phrase's public key: it can write backups, and cannot read them.
"""

import hmac
import itertools
import json
import os
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from fpedge.errors import InputError
from fpedge.store import phrase as phrases
from fpedge.store.engine.cipher import KEY_BYTES, OVERHEAD, Cipher
from fpedge.store.engine.mirrored_db import MEGABYTE
from fpedge.store.engine.vault import index_of
from fpedge.system.progress import counting

MAGIC = b"FPEDGE BACKUP\n"
VERSION, RELEASED_VERSION = 2, 1
TAG_BYTES = 16
LENGTH = struct.Struct("<I")
LARGEST_ENTRY = 1 << 27
MOST_ENTRIES = 1 << 32  # so that one integer holds an entry's offset and its number
MADE = "made"  # the kind of the last entry, which shows that the file is whole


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


class Backup:
    """An open backup, all of which has been authenticated. Its values stay in the file."""

    def __init__(self, file: IO[bytes], path: Path, phrase: str) -> None:
        self._file, self._path = file, path
        self.version, self._cipher = _open_heading(file, path, phrases.private_key(phrase))
        self.indexes: dict[str, dict[str, int]] = {}  # as a store has them: each name's position
        self.made = self._list_entries()

    def value(self, position: int) -> bytes:
        """It is authenticated again, in case the file has been changed since it was opened."""
        return self._plain(*divmod(position, MOST_ENTRIES)).partition(b"\n")[2]

    def _list_entries(self) -> str:
        """Returns when the backup was made."""
        offset, size = self._file.tell(), os.fstat(self._file.fileno()).st_size
        with counting("reading the backup (MB)", size // MEGABYTE) as advance:
            for number in itertools.count():
                plain = self._plain(offset, number)
                line, has_value, _ = plain.partition(b"\n")
                kind, name = json.loads(line)
                listed = self.indexes.setdefault(index_of(kind, name), {})
                if has_value:
                    listed[name] = offset * MOST_ENTRIES + number
                else:
                    listed.pop(name, None)
                start, offset = offset, offset + LENGTH.size + len(plain) + OVERHEAD
                advance(offset // MEGABYTE - start // MEGABYTE)
                if kind == MADE:
                    break
        del self.indexes[MADE]
        return str(name)

    def _plain(self, offset: int, number: int) -> bytes:
        handle = self._file.fileno()
        (length,) = LENGTH.unpack(os.pread(handle, LENGTH.size, offset).ljust(LENGTH.size, b"\0"))
        sealed = os.pread(handle, min(length, LARGEST_ENTRY), offset + LENGTH.size)
        if (plain := self._cipher.open(sealed, b"%d" % number)) is None:
            cause = "is damaged or cut short" if number else "has another phrase, or is damaged"
            raise InputError(f"{self._path} {cause}. Nothing was restored. Try another backup.")
        return plain


@contextmanager
def open_backup(path: Path, phrase: str) -> Iterator[Backup]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if not file.seekable():  # a pipe can be read only once
            shutil.copyfileobj(file, copy := stack.enter_context(tempfile.TemporaryFile()))
            copy.seek(0)
            file = copy
        yield Backup(file, path, phrase)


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
