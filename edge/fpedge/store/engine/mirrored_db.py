"""Two SQLite files with the same rows, so that damage to either costs nothing.

One file would not do: a flipped byte in a page's header loses every row below it.
"""

import math
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fpedge.errors import BusyError, StoreError
from fpedge.system.progress import progress
from fpedge_sensors.files import drafted

FILES = ("store.db", "mirror.db")
APPLICATION_ID = int.from_bytes(b"FPED", "big")
VERSION, OLDEST_VERSION = 4, 3
PAGE_BYTES = 1024  # a page that changes is written four times: to each file, and to its journal
IN_A_URI = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})  # all that SQLite needs escaped
MEGABYTE = 1_000_000
# They say nothing against the file.
OBSTACLES = sqlite3.SQLITE_PERM, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN
FAILURES = sqlite3.Error, UnicodeDecodeError, MemoryError


class DatabaseFile:
    """Reads one file. Whatever is damaged reads as absent.

    With no `patience` it takes no lock, so a row that is being written may read as absent too.
    """

    def __init__(self, path: Path, patience: float | None) -> None:
        self.path = path
        self._connection = _connect(path, patience) if path.exists() else None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def unlock(self) -> None:
        """Let a writer in. Reads keep SQLite's lock, since taking it costs as much as they do."""
        if self._connection:
            with suppress(*FAILURES):
                self._connection.rollback()

    def objection(self) -> str | None:
        """Why this is not a file that this release reads."""
        match self._ask("SELECT * FROM pragma_application_id, pragma_user_version"):
            case [(application, _)] if application not in (APPLICATION_ID, 0):
                return f"{self.path} is not an fpedge store. Name another folder with --store."
            case [(_, version)] if version not in (VERSION, OLDEST_VERSION, 0):
                return f"{self.path} has format {version}, which is unknown here. Upgrade fpedge."
        return None

    def get(self, row: int) -> bytes:
        found = self._ask("SELECT CAST(value AS BLOB) FROM sealed WHERE id = ?", row)
        return (found and found[0][0]) or b""

    def count(self) -> int:
        return sum(count for (count,) in self._ask("SELECT count(*) FROM sealed"))

    def is_sound(self) -> bool:
        return self._ask("PRAGMA integrity_check(1)") == [("ok",)]

    def _ask(self, query: str, *values: int) -> list[Any]:
        if not self._connection:
            return []
        try:
            if not self._connection.in_transaction:
                self._connection.execute("BEGIN")
            return self._connection.execute(query, values).fetchall()
        except FAILURES as error:
            _raise_if_obstacle(error, self.path)
            return []


def amend(folder: Path, put: Mapping[int, bytes], drop: Collection[int], patience: float) -> bool:
    """Change both files or neither. False if one is too damaged to take the change."""
    try:
        with closing(_connect(folder / FILES[0], patience)) as connection:
            connection.execute("ATTACH ? AS mirror", (bytes((folder / FILES[1]).absolute()),))
            for schema in ("main", "mirror"):
                connection.execute(f"PRAGMA {schema}.secure_delete = ON")
                connection.execute(f"PRAGMA {schema}.journal_mode = DELETE")
                connection.execute(f"PRAGMA {schema}.synchronous = EXTRA")
            # Each file is then written only at the commit, in turn, so one is whole at any time.
            connection.execute("PRAGMA cache_spill = OFF")
            connection.execute("BEGIN IMMEDIATE")
            for schema in ("main", "mirror"):
                deletion = f"DELETE FROM {schema}.sealed WHERE id = ?"
                if connection.executemany(deletion, [(row,) for row in drop]).rowcount != len(drop):
                    return False
                connection.executemany(f"INSERT INTO {schema}.sealed VALUES (?, ?)", put.items())
            connection.execute("COMMIT")
    except FAILURES as error:
        _raise_if_obstacle(error, folder)
        return False
    return True


def rewrite(folder: Path, rows: Iterable[tuple[int, bytes]], shows_progress: bool = False) -> None:
    """Both files anew. Both are written before either is renamed, so a full disk changes none."""
    with drafted(folder / FILES[1]) as second, drafted(folder / FILES[0]) as first:
        try:
            with closing(_connect(first, 0)) as connection:
                connection.executescript(f"""
                    PRAGMA page_size = {PAGE_BYTES};
                    PRAGMA journal_mode = OFF;
                    PRAGMA synchronous = OFF;
                    PRAGMA application_id = {APPLICATION_ID};
                    PRAGMA user_version = {VERSION};
                    BEGIN;
                    CREATE TABLE sealed (id INTEGER PRIMARY KEY, value BLOB);
                """)
                connection.executemany("INSERT INTO sealed VALUES (?, ?)", rows)
                connection.execute("COMMIT")
        except sqlite3.Error as error:
            raise _unusable(error, folder) from error
        (copy_with_progress if shows_progress else shutil.copyfile)(first, second)
        sweep_journals(folder)


def copy_with_progress(source: Path, target: Path) -> None:
    megabytes = range(math.ceil(source.stat().st_size / MEGABYTE))
    with source.open("rb") as reading, target.open("wb") as writing:
        for _ in progress(megabytes, "copying the store (MB)"):
            writing.write(reading.read(MEGABYTE))


def has_journal(folder: Path) -> bool:
    """Whether a commit is under way, or was cut short."""
    return any((folder / f"{name}-journal").exists() for name in FILES)


def sweep_journals(folder: Path) -> None:
    """Once both files have been read, which replays a live journal, any that is left is stale."""
    for pattern in ("*.db-journal", "*.db-mj*"):
        for path in folder.glob(pattern):
            path.unlink()


def _connect(path: Path, patience: float | None) -> sqlite3.Connection:
    try:
        if patience is None:
            address = str(path.absolute()).translate(IN_A_URI)  # `as_uri` is slow to import
            return sqlite3.connect(f"file://{address}?mode=ro&immutable=1", uri=True)
        return sqlite3.connect(path.absolute(), timeout=patience, isolation_level=None)
    except sqlite3.Error as error:
        raise _unusable(error, path) from error


def _raise_if_obstacle(error: Exception, path: Path) -> None:
    if _result_code(error) in OBSTACLES:
        raise _unusable(error, path) from error


def _result_code(error: Exception) -> int:
    """SQLite's primary code, which is the low byte of an extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _unusable(error: Exception, path: Path) -> StoreError:
    kind = BusyError if _result_code(error) == sqlite3.SQLITE_BUSY else StoreError
    return kind(
        f"cannot use {path}: {error}. Check its permissions, the free disk space, "
        "and that no other program holds it."
    )
