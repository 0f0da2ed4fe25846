"""A thread that keeps one reader open, whatever happens to it, and hands on each touch."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from threading import Event, Lock, Thread

from fpedge.door.config import ReaderConfig
from fpedge.errors import FpedgeError, explain
from fpedge.fingerprints.reader_session import LAST_LIFT
from fpedge.fingerprints.touch import Prompt
from fpedge_sensors.errors import DamagedImageError, NoFingerError, RefusedImageError, SilenceError
from fpedge_sensors.reader import Reader

RETRY_SECONDS = 0.2
LIFT_SECONDS = 3.0  # then it looks anyway: dirt or daylight can pass for a finger that stays
USUAL_RATES = "57600,115200"  # the factory's, and the one that the manual sets
HANDOVER_SECONDS = 20.0  # a slow image has to finish first


class Interrupted(Exception):
    """Someone else wants the reader, or the service is stopping."""


class ReaderWorker:
    """`take_touch` is called in its thread, over and over, to wait for a finger and answer it."""

    def __init__(
        self,
        config: ReaderConfig,
        connect: Callable[[str], AbstractContextManager[Reader]],
        take_touch: Callable[[ReaderWorker, Reader], None],
        report: Callable[[str, str | None], None],
    ) -> None:
        self.config, self._connect, self._report = config, connect, report
        self._take_touch = take_touch
        self.part = f"reader {config.name}" if config.name != "reader" else "reader"
        self._spec = config.spec
        self.baud: int | None = None  # at which it last answered
        self._was_silent = False
        self.identity: str | None = None
        self.model: str | None = None
        self.enrolling: str | None = None  # for whom the reader is lent
        self._may_be_touched = False  # by a finger that was meant for a borrower
        self.beat = time.monotonic()
        self.ready = Event()  # the reader has been tried once
        self._stopping, self._wanted, self._free = Event(), Event(), Event()
        self._borrower = Lock()
        self._thread = Thread(target=self._serve, name=self.part, daemon=True)

    def start(self) -> None:
        self._report(self.part, None)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def is_lent(self) -> bool:
        return self._wanted.is_set()

    def guide(self, prompt: Prompt) -> None:
        """Notes that the thread lives. While no finger has come, it raises if it should end."""
        self.beat = time.monotonic()
        if prompt.kind == "waiting":
            self._check()

    @contextmanager
    def lent(self, enrolling: str | None = None) -> Iterator[str]:
        """The reader is closed, for whoever wants to open its spec, until the block ends."""
        if not self._borrower.acquire(timeout=1):
            raise FpedgeError(f"the {self.part} is in use by an enrolment or a command. Wait.")
        try:
            self._free.clear()
            self._wanted.set()
            if not self._free.wait(HANDOVER_SECONDS):
                raise FpedgeError(f"the {self.part} is busy. Try again.")
            self.enrolling = enrolling
            yield self._spec
        except ConnectionError:  # the borrower was killed, and so did not wait for the lift
            self._may_be_touched = True
            raise
        finally:
            self.enrolling = None
            self._wanted.clear()
            self._borrower.release()

    def _serve(self) -> None:
        while not self._stopping.is_set():
            self.beat = time.monotonic()
            if self._wanted.is_set():
                self._free.set()
                self._stopping.wait(0.02)
                continue
            try:
                with self._connect(self._spec_to_try()) as reader:
                    self.baud = int(reader.info.details.get("baud", 0)) or None
                    self.identity, self.model = reader.info.identity, reader.info.model
                    if self._spec == "auto" and "port" not in reader.info.details:
                        self._spec = "usb"  # greeting serial ports would delay finding it again
                    self._report(self.part, None)
                    self.ready.set()
                    self._watch(reader)
            except Interrupted:
                pass
            except Exception as error:  # the door stays locked, and the reader is tried again
                self._was_silent = isinstance(error, SilenceError)
                self._report(self.part, explain(error))
                self.ready.set()
                self._stopping.wait(RETRY_SECONDS)

    def _spec_to_try(self) -> str:
        """A module in standby hears only while it is touched, so its rate is tried most often."""
        if not (self.baud or self._was_silent) or "expect=" in self._spec:
            return self._spec
        return f"{self._spec}{'&' if '?' in self._spec else '?'}expect={self.baud or USUAL_RATES}"

    def _watch(self, reader: Reader) -> None:
        if self._may_be_touched:
            with suppress(NoFingerError):
                reader.wait_for_lift(LAST_LIFT, self._check)
            self._may_be_touched = False
        while True:
            try:
                self._take_touch(self, reader)
            except (DamagedImageError, RefusedImageError) as error:
                self._report(self.part, str(error))
                continue
            except NoFingerError:  # a folder has run out
                self._stopping.wait(RETRY_SECONDS)
                self._check()
                continue
            self._report(self.part, None)
            with suppress(NoFingerError):
                reader.wait_for_lift(LIFT_SECONDS, self._check)

    def _check(self) -> None:
        self.beat = time.monotonic()
        if self._stopping.is_set() or self._wanted.is_set():
            raise Interrupted
