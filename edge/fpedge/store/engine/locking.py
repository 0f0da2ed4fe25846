"""One writer, or any number of readers, in a folder at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fpedge.errors import BusyError

PATIENCE = 20.0  # seconds
POLL_SECONDS = 0.005


@contextmanager
def locked(folder: Path, write: bool, patience: float = PATIENCE) -> Iterator[None]:
    handle, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + patience
    try:
        while True:
            try:
                fcntl.flock(handle, (fcntl.LOCK_EX if write else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise BusyError(f"another command holds {folder}. Try again.") from None
                time.sleep(POLL_SECONDS)
        yield
    finally:
        os.close(handle)
