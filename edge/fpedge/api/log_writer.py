"""Writes a program's log entries to its store, so that no answer waits for a disk."""

import logging
import os
import threading
import time
from weakref import WeakSet

from fpedge.door.recorder import Recorder
from fpedge.errors import StoreError, explain
from fpedge.store.engine.locking import PATIENCE

DELAY = 0.1  # seconds: the caller has its answer first, and entries that come meanwhile join in
BRIEF_PATIENCE, RETRY_SECONDS = 1.0, 1.0

logger = logging.getLogger(__name__)


class LogWriter:
    """Its thread runs only while there is something to write, and Python waits for it at exit."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._mutex = threading.Lock()
        self._thread: threading.Thread | None = None
        self._has_failed = False
        self.keeps_trying = True
        _writers.add(self)

    def start_afresh(self) -> None:
        self._recorder.start_afresh()
        self._mutex, self._thread = threading.Lock(), None

    def write_soon(self) -> None:
        if _is_exiting():  # a thread that began now would not be waited for
            self.try_to_write(PATIENCE)
            return
        with self._mutex:
            if self._recorder.has_news() and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="fpedge log", daemon=False)
                self._thread.start()

    def write(self, patience: float = PATIENCE) -> None:
        """Raises StoreError if the entries must go on waiting."""
        try:
            if self._recorder.has_news():
                self._recorder.flush(patience)
        except (StoreError, OSError) as error:
            raise StoreError(f"the log could not be written: {explain(error)}") from error

    def try_to_write(self, patience: float = BRIEF_PATIENCE) -> bool:
        """For callers whom a full or busy disk must not stop."""
        try:
            self.write(patience)
        except StoreError as error:
            if not self._has_failed:
                logger.warning("%s", error)
            self._has_failed = True
            return False
        self._has_failed = False
        return True

    def _run(self) -> None:
        while True:
            time.sleep(RETRY_SECONDS if self._has_failed else DELAY)
            is_last_chance = _is_exiting() or not self.keeps_trying
            is_written = self.try_to_write(PATIENCE if is_last_chance else BRIEF_PATIENCE)
            with self._mutex:
                if not self._recorder.has_news() or (is_last_chance and not is_written):
                    self._thread = None
                    return


def _is_exiting() -> bool:
    return not threading.main_thread().is_alive()


def _after_fork() -> None:
    for writer in _writers:
        writer.start_afresh()


_writers = WeakSet[LogWriter]()
os.register_at_fork(after_in_child=_after_fork)
