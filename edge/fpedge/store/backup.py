"""One encrypted file that a recovery phrase alone restores (see docs/formats.md).

The store keeps only the phrase's public key: it can write backups, and cannot read them.
"""

import itertools
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from fpedge.errors import InputError, LostError
from fpedge.store import phrase as phrases
from fpedge.store.cipher import KEY_BYTES, Cipher
from fpedge.store.contents import CATALOGUE, DAMAGE, SETTING, TRACES, Store
from fpedge.store.site import UNPACKED, Site
from fpedge.store.vault import describe
from fpedge_sensors.files import drafted

MAGIC, VERSION = b"FPEDGE BACKUP\n", 1
LENGTH = struct.Struct("<I")
LARGEST_ENTRY = 1 << 27
RECIPIENT, LAST = "recovery key", "last backup"
MADE = "made"  # the kind of the last entry, which shows that the file is whole

Entries = dict[tuple[str, str], bytes]


@dataclass(frozen=True)
class Backup:
    made: str
    entries: Entries


@contextmanager
def written(
    site: Site, store: Store, path: Path, recipient: str
) -> Iterator[tuple[str, list[str]]]:
    """Gives when it was made, and what was too damaged to go in. It takes its name afterwards."""
    if path.exists():
        with path.open("rb") as earlier:
            if earlier.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path} exists, and is not a backup. Name a new file.")
    made, lost = datetime.now(timezone.utc).isoformat(timespec="seconds"), []

    def entries() -> Iterator[tuple[str, str, bytes]]:
        for kind in (kind for kind in store.kinds() if kind not in (CATALOGUE, TRACES)):
            for name in store.names(kind):
                try:
                    yield kind, name, store.get(kind, name) or b""
                except LostError:
                    lost.append(describe(kind, name))
        for name, file in site.settings.items():
            if file.exists():
                yield UNPACKED, name, file.read_bytes()
        yield SETTING, RECIPIENT, json.dumps(recipient).encode()
        yield SETTING, LAST, json.dumps(made).encode()
        yield MADE, made, b""

    ours, theirs = X25519PrivateKey.generate(), bytes.fromhex(recipient)
    heading = MAGIC + bytes([VERSION]) + ours.public_key().public_bytes_raw()
    shared = ours.exchange(X25519PublicKey.from_public_bytes(theirs))
    cipher = Cipher(shared, heading + theirs, "backup")
    with drafted(path) as draft, draft.open("wb") as file:
        file.write(heading)
        for number, (kind, name, value) in enumerate(entries()):
            plain = json.dumps([kind, name]).encode() + b"\n" + value
            sealed = cipher.seal(plain, b"%d" % number)
            file.write(LENGTH.pack(len(sealed)) + sealed)
        file.flush()
        yield made, lost


def read_backup(path: Path, phrase: str) -> Backup:
    entries: Entries = {}
    with path.open("rb") as file:
        cipher = _read_heading(file, path, phrases.private_key(phrase))
        for number in itertools.count():
            (length,) = LENGTH.unpack(file.read(LENGTH.size).ljust(LENGTH.size, b"\0"))
            plain = cipher.open(file.read(min(length, LARGEST_ENTRY)), b"%d" % number)
            if plain is None:
                cause = "is damaged or cut short" if number else "has another phrase, or is damaged"
                raise InputError(f"{path} {cause}. Nothing was restored. Try another backup.")
            line, _, value = plain.partition(b"\n")
            kind, name = json.loads(line)
            if kind == MADE:
                break
            entries[kind, name] = value
    return Backup(name, entries)


def restore(store: Store, backup: Backup) -> None:
    """In place of all that `store` holds. `Site.finish_restoring` then writes the settings."""
    store.abandon_all()
    for (kind, name), value in backup.entries.items():
        if (kind, name) != (SETTING, DAMAGE):
            store.put(kind, name, value)


def _read_heading(file: IO[bytes], path: Path, key: X25519PrivateKey) -> Cipher:
    heading = file.read(len(MAGIC) + 1 + KEY_BYTES)
    if heading[: -1 - KEY_BYTES] != MAGIC:
        raise InputError(f"{path} is not a backup. Name a file that `fpedge backup` wrote.")
    if heading[len(MAGIC)] != VERSION:
        raise InputError(f"{path} is damaged, or of a newer format. Upgrade fpedge.")
    try:
        shared = key.exchange(X25519PublicKey.from_public_bytes(heading[-KEY_BYTES:]))
    except ValueError:
        raise InputError(f"{path} is damaged. Try another backup.") from None
    return Cipher(shared, heading + key.public_key().public_bytes_raw(), "backup")
