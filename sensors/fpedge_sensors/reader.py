"""What every reader does. A driver fills in `_take`, `_fetch` and `_is_lifted`."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Self

import cv2
import numpy as np

from fpedge_sensors.errors import DamagedImageError, NoFingerError, ReaderError
from fpedge_sensors.transfer import Pixels as Pixels
from fpedge_sensors.transfer import Progress, Transfer

Sensor = Literal["optical", "capacitive", "unknown"]
Signal = Literal["place", "lift", "accepted", "refused", "off"]

ATTEMPTS = 3  # at anything that a noisy wire can spoil
POLL_SECONDS, LONGEST_WAIT = 0.1, 1.0


@dataclass(frozen=True)
class Info:
    model: str
    sensor: Sensor
    dpi: tuple[float, float]  # across and down
    identity: str | None  # tells this unit from others, as far as it allows; None for files
    details: dict[str, str | int] = field(default_factory=dict)
    certain: bool = True  # False if the answer that names this unit may have been lost


@dataclass(frozen=True)
class Capture:
    image: Pixels = field(repr=False)  # dark ridges on light, in square pixels
    dpi: float
    sensor: Sensor
    raw: Pixels = field(repr=False)  # in the sensor's own pixels
    idle: Pixels | None = field(default=None, repr=False)  # as `image`, from before the touch

    @classmethod
    def of(
        cls, raw: Pixels, dpi: tuple[float, float], sensor: Sensor, idle: Pixels | None = None
    ) -> Capture:
        """The coarser axis is stretched, so that no detail is lost."""
        finest = max(dpi)
        size = [round(side * finest / own) for side, own in zip(raw.shape[::-1], dpi, strict=True)]

        def squared(pixels: Pixels) -> Pixels:
            return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC), np.uint8)

        return cls(squared(raw), finest, sensor, raw, None if idle is None else squared(idle))


class Reader(ABC):
    info: Info
    true_dpi: tuple[float, float] | None = None  # measured or configured; overrides `info.dpi`
    is_simulated = False  # by a `sim:` spec or `fpedge.testing`; no store pairs with it
    touched_at = -math.inf  # by `time.monotonic`, until that finger is seen to lift

    def capture(
        self,
        timeout: float | None = None,
        taken: Callable[[], None] = lambda: None,
        progress: Progress = lambda _: None,
        waiting: Callable[[], None] = lambda: None,
        top: Callable[[Capture, float], None] | None = None,
    ) -> Capture:
        """Wait for a finger, for ever or for `timeout` seconds, and return its image.

        `taken` is called once the finger may lift, and `progress` as the image then arrives.
        `waiting` is called at least once a second until then, and may raise to give up.
        A serial reader calls `top` with the rows that have arrived and their share of the image,
        until it meets damage. That must return at once: the line does not wait.
        """
        deadline = _deadline(timeout)
        damage: list[DamagedImageError] = []

        def offer(rows: Pixels, share: float) -> None:
            if top:
                top(Capture.of(rows, self.true_dpi or self.info.dpi, self.info.sensor), share)

        self.signal("place")
        while len(damage) < ATTEMPTS:
            waiting()
            try:
                if self._take(min(deadline, time.monotonic() + LONGEST_WAIT)):
                    taken()
                    raw = self._fetch(Transfer(progress, offer if top else None))
                    dpi = self.true_dpi or self.info.dpi
                    self.touched_at = time.monotonic()
                    return Capture.of(raw, dpi, self.info.sensor, self._idle())
            except DamagedImageError as error:
                damage.append(error)
            if time.monotonic() >= deadline:
                break
        if damage:
            raise damage[-1]
        raise NoFingerError(f"No finger came within {timeout:g} seconds. Try again.")

    def wait_for_lift(
        self, timeout: float | None = None, waiting: Callable[[], None] = lambda: None
    ) -> None:
        deadline = _deadline(timeout)
        while not self._is_lifted():
            waiting()
            if time.monotonic() >= deadline:
                raise NoFingerError(
                    f"The finger did not lift within {timeout:g} seconds. "
                    "If nothing touches the sensor, clean it and shade it from daylight."
                )
            time.sleep(POLL_SECONDS)
        self.touched_at = -math.inf

    def signal(self, signal: Signal) -> None:  # noqa: B027
        """Show `signal` on the reader's own light, if it has one."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _take(self, deadline: float) -> bool:
        """Look for a finger, taking its picture if there is one. May wait until `deadline`."""

    @abstractmethod
    def _fetch(self, transfer: Transfer) -> Pixels:
        """The picture just taken, whole, or DamagedImageError."""

    @abstractmethod
    def _is_lifted(self) -> bool: ...

    def _idle(self) -> Pixels | None:
        """The empty sensor shortly before the picture, if the reader shows it."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _deadline(timeout: float | None) -> float:
    if timeout is not None and math.isnan(timeout):  # no clock would ever reach it
        raise ReaderError("the timeout is not a number. Give it in seconds.")
    return math.inf if timeout is None else time.monotonic() + timeout
