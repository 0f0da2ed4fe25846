"""The store's SQLite file (see docs/formats.md)."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag

from fpedge.errors import InputError, StoreError
from fpedge.store.keys import Cipher, ensure_key, read_key
from fpedge.store.records import Record

FILE_NAME = "store.db"
APPLICATION_ID = int.from_bytes(b"FPED")
VERSION = 1
BUSY_SECONDS = 20
KEY_CHECK = b"key check"


@dataclass(frozen=True)
class Contents:
    records: dict[int, Record]  # by row
    damaged: list[int]  # rows that fail authentication; they match nobody

    def owned_by(self, user: str, finger: str | None = None) -> dict[int, Record]:
        return {
            row: record
            for row, record in self.records.items()
            if record.belongs_to(user) and finger in (None, record.finger)
        }

    def require_owned_by(self, user: str, finger: str | None = None) -> dict[int, Record]:
        if owned := self.owned_by(user, finger):
            return owned
        self.require_undamaged()
        missing = f"the {finger} of {user}" if finger else user
        raise InputError(f"{missing} is not enrolled. `fpedge list` shows who is.")

    def require_undamaged(self) -> None:
        if self.damaged:
            raise StoreError(
                f"{len(self.damaged)} record(s) in the store are damaged or were tampered with. "
                "Run `fpedge delete --damaged`, then enrol whoever `fpedge list` lacks."
            )


class Store:
    """An open store. All that is done through it is one transaction."""

    def __init__(self, connection: sqlite3.Connection, cipher: Cipher) -> None:
        self._connection, self._cipher = connection, cipher

    def read(self) -> Contents:
        contents = Contents({}, [])
        query = "SELECT id, CAST(sealed AS BLOB) FROM records ORDER BY id"
        for row, sealed in self._connection.execute(query):
            try:
                plain = self._cipher.open(sealed or b"", _label(row))
            except InvalidTag:
                contents.damaged.append(row)
            else:
                contents.records[row] = Record.from_bytes(plain)
        return contents

    def add(self, record: Record) -> None:
        self.update(secrets.randbits(63), record)

    def update(self, row: int, record: Record) -> None:
        sealed = self._cipher.seal(record.to_bytes(), _label(row))
        self._connection.execute("REPLACE INTO records VALUES (?, ?)", (row, sealed))

    def remove(self, rows: Iterable[int]) -> None:
        self._connection.executemany("DELETE FROM records WHERE id = ?", [(row,) for row in rows])


@contextmanager
def open_store(
    folder: Path, key_file: Path, *, write: bool = False, patience: float = BUSY_SECONDS
) -> Iterator[Store]:
    """Changes are kept only if the block ends without error. Reading creates nothing."""
    path = folder / FILE_NAME
    try:
        if folder.exists() and not folder.is_dir():
            raise StoreError(f"{folder} is not a folder. Name the store's folder with --store.")
        if write and not path.exists():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
        place = path.absolute() if path.exists() else ":memory:"
        with closing(sqlite3.connect(place, patience, isolation_level=None)) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA synchronous = EXTRA")  # a deletion outlasts a power cut
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                cipher = _unlock(connection, path, key_file)
            elif write:
                cipher = _create(connection, key_file)
            else:
                connection.execute("CREATE TEMP TABLE records (id, sealed)")
                cipher = Cipher(secrets.token_bytes(), b"")
            yield Store(connection, cipher)
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"cannot use {path}: {error}. Check its permissions, the free disk space, "
            "and that no other program holds it."
        ) from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise StoreError(f"{path} is damaged: {error}. Restore it from your copy.") from error


def _create(connection: sqlite3.Connection, key_file: Path) -> Cipher:
    ensure_key(key_file)
    salt = secrets.token_bytes(16)
    cipher = Cipher(read_key(key_file), salt)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    connection.execute("CREATE TABLE store (salt BLOB NOT NULL, key_check BLOB NOT NULL)")
    connection.execute("CREATE TABLE records (id INTEGER PRIMARY KEY, sealed BLOB NOT NULL)")
    connection.execute("INSERT INTO store VALUES (?, ?)", (salt, cipher.seal(b"", KEY_CHECK)))
    return cipher


def _unlock(connection: sqlite3.Connection, path: Path, key_file: Path) -> Cipher:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = connection.execute(query).fetchone()
    if application != APPLICATION_ID:
        raise StoreError(f"{path} is not an fpedge store. Name another folder with --store.")
    if version != VERSION:
        raise StoreError(
            f"{path} has format {version}, and this fpedge reads {VERSION}. Upgrade fpedge."
        )
    query = "SELECT CAST(salt AS BLOB), CAST(key_check AS BLOB) FROM store"
    salt, key_check = connection.execute(query).fetchone() or (b"", b"")
    cipher = Cipher(read_key(key_file), salt)
    try:
        cipher.open(key_check or b"", KEY_CHECK)
    except InvalidTag:
        raise StoreError(
            f"the key {key_file} does not open {path}: it is another key, or the store is "
            "damaged. Name the key that made the store with FPEDGE_KEY_FILE."
        ) from None
    return cipher


def _label(row: int) -> bytes:
    return b"record %d" % row
