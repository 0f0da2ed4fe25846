"""Look at the top of an image while the rest arrives, as often as the board has time for."""

import time
from collections.abc import Callable, Iterator
from threading import Condition, Thread
from typing import NamedTuple

from fpedge_sensors.reader import Capture
from fpedge_sensors.transfer import ROW_STEP

FEWEST_ROWS, LARGEST_SHARE = 48, 0.8  # between which a look is worth its risk and its time
QUICKEST = 0.01  # seconds that a look is taken to need, at least
ROOM = 2  # a look begins only if the rest of the image will take so many times as long


class _Offer(NamedTuple):
    top: Capture
    ends: float  # when the image is due to be whole, by `time.monotonic`


class EarlyLooks:
    """For one picture. `look` runs in a thread, on the latest rows, until it returns True.

    `cost` is how many seconds a look is expected to take.
    """

    def __init__(self, look: Callable[[Capture], bool], cost: float) -> None:
        self._look, self._cost = look, max(cost, QUICKEST)
        self._changed = Condition()
        self._thread: Thread | None = None
        self._first: tuple[float, float] | None = None  # the time and the share of the first offer
        self._latest: _Offer | None = None
        self._stopped = False

    def offer(self, top: Capture, share: float) -> None:
        """Returns at once. Rows that are not looked at before the next come are skipped."""
        now = time.monotonic()
        if self._stopped:
            return
        if not self._first:
            self._first, self._thread = (now, share), Thread(target=self._serve, daemon=True)
            self._thread.start()
        elif _is_due(len(top.raw), share):
            pace = (now - self._first[0]) / (share - self._first[1])
            with self._changed:
                self._latest = _Offer(top, now + pace * (1 - share))
                self._changed.notify()

    def stop(self) -> None:
        """If rows have come, end the looks, and wait for one that is under way."""
        if self._thread:
            with self._changed:
                self._stopped = True
                self._changed.notify()
            self._thread.join()

    def _serve(self) -> None:
        while offer := self._next():
            began = time.monotonic()
            if offer.ends - began < ROOM * self._cost or self._look(offer.top):
                return
            self._cost = max(self._cost, time.monotonic() - began)

    def _next(self) -> _Offer | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._latest)
            offer, self._latest = self._latest, None
            return None if self._stopped else offer


def tops_of(frame: Capture) -> Iterator[Capture]:
    """What a board that skips no look would see of a frame with square pixels."""
    for rows in range(0, len(frame.raw), ROW_STEP):
        if _is_due(rows, rows / len(frame.raw)):
            yield Capture(frame.image[:rows], frame.dpi, frame.sensor, frame.raw[:rows])


def _is_due(rows: int, share: float) -> bool:
    return rows >= FEWEST_ROWS and share <= LARGEST_SHARE
