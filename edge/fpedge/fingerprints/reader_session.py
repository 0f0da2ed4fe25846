"""Touches that are taken for something other than the door, such as an enrolment or a self-test."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fpedge.errors import FpedgeError, explain
from fpedge.fingerprints.recent_frames import RecentFrames, reader_name
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.touch import WAITING, Guide, Prompt, touch
from fpedge.fingerprints.verifier import surely_whose
from fpedge.inference.loading import current_manifest
from fpedge.store import Location, Repository
from fpedge.store.touches import add_touch
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Capture, Reader

LAST_LIFT = 10.0  # seconds; what stays for longer is dirt or daylight

logger = logging.getLogger(__name__)


class ReaderSession:
    """Each touch of an enrolled finger is stored at once, so its residue never opens the door."""

    def __init__(self, reader: Reader, location: Location, timeout: float, guide: Guide) -> None:
        self._reader, self._location, self._timeout, self._guide = reader, location, timeout, guide
        self._recent = RecentFrames(reader.info.identity)
        self._searcher: Searcher | None = None
        self._unowned: list[Sample] = []
        self._finger_is_down = False
        self.arrived = 0.0  # when the last image did, by `time.monotonic`

    def capture(self, label: str) -> Capture:
        """The next touch, as the reader sent it."""
        capture = self._capture(label)
        if self._location.exists():
            try:
                self._screen(capture)
            except FpedgeError as error:  # a reader must be testable whatever ails the store
                logger.warning("that touch is not remembered: %s", explain(error))
        return capture

    def sample(self, label: str) -> Sample:
        """The next touch, less whatever was on the sensor before it."""
        sample = self._screen(self._capture(label))
        if sample.quality.fault:
            self._reader.signal("refused")
        return sample

    def credit(self, store: Repository, record: str) -> None:
        """Store the touches that were nobody's as those of a finger that is now enrolled."""
        for sample in self._unowned:
            add_touch(store, self._name, self._recent.credit(sample, record))

    def wait_for_last_lift(self) -> None:
        """A service that took the reader back would judge a finger that is still on it."""
        if self._finger_is_down:
            with suppress(ReaderError):
                self._reader.wait_for_lift(LAST_LIFT)

    @property
    def _name(self) -> str:
        return reader_name(self._reader.info.identity)

    def _capture(self, label: str) -> Capture:
        if self._finger_is_down:
            self._reader.wait_for_lift(self._timeout, lambda: self._guide(WAITING))
            self._finger_is_down = False

        def guide(prompt: Prompt) -> None:
            self._finger_is_down |= prompt.kind == "lift"
            self._guide(prompt)

        capture = touch(self._reader, self._timeout, guide, label)
        self.arrived = time.monotonic()
        return capture

    def _screen(self, capture: Capture) -> Sample:
        self._location.read(self._recent.follow)
        sample = self._recent.screen(capture, [current_manifest()])

        def whose(store: Repository) -> str | None:
            self._searcher = self._searcher or Searcher(store)
            self._searcher.follow(store)
            return surely_whose(sample, self._searcher)

        if record := self._location.read(whose):
            with self._location.open(write=True) as store:
                add_touch(store, self._name, self._recent.credit(sample, record))
        elif not sample.quality.fault:
            self._unowned.append(sample)
        return sample


@contextmanager
def reader_session(
    reader: Reader, location: Location, timeout: float, guide: Guide
) -> Iterator[ReaderSession]:
    """However the block ends, the finger is waited for to lift."""
    session = ReaderSession(reader, location, timeout, guide)
    try:
        yield session
    finally:
        session.wait_for_last_lift()
