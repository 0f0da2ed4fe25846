"""A place on disk for the large values of a transaction that would not fit in memory."""

import os
import secrets
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from fpedge.errors import StoreError
from fpedge.store.engine.cipher import KEY_BYTES, Cipher

SMALLEST, MOST_IN_MEMORY = 1 << 12, 1 << 22  # bytes: of a value, and of all such values


class Spill:
    """Its file has no name, and its key is never written, so nothing outlives the process."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._held = folder, 0
        self._cipher = Cipher(secrets.token_bytes(KEY_BYTES), b"", "spill")
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def keep(self, value: bytes) -> bytes | Callable[[], bytes]:
        """The value itself while there is room, and else a function that reads it back."""
        if len(value) < SMALLEST:
            return value
        self._held += len(value)
        if self._held <= MOST_IN_MEMORY:
            return value
        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        offset = self._file.tell()
        size = self._file.write(self._cipher.seal(value, b"%d" % offset))
        self._file.flush()
        return partial(self._read, self._file, offset, size)

    def _read(self, file: IO[bytes], offset: int, size: int) -> bytes:
        value = self._cipher.open(os.pread(file.fileno(), size, offset), b"%d" % offset)
        if value is None:
            raise StoreError(f"{self._folder} gave back other data than it took. Check the disk.")
        return value
