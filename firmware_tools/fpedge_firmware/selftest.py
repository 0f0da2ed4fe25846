"""Is the sensor sound? Judged from touches of different fingers: what they share is the sensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Pixels, Reader
from fpedge_sensors.uart.ef01 import Ef01Reader
from fpedge_sensors.uart.gt import GtReader

LEAST_CONTRAST = 10.0  # grey levels of ridge detail, over the boldest quarter of an image
MOST_SHARED = 0.15  # correlation of the detail in different fingers' images
DEAD = 0.1  # a line's detail, as a share of that of the lines on both sides
LIVELY = 4.0  # grey levels of detail that those must have


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    passed: bool
    advice: str  # if it did not


def check_images(images: Sequence[Pixels]) -> list[Check]:
    greys = np.array(images, np.float32)
    details = np.array([grey - cv2.blur(grey, (11, 11)) for grey in greys])
    contrast = float(np.median([np.quantile(cv2.blur(np.abs(d), (15, 15)), 0.75) for d in details]))
    shared = min(
        float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1))
        for a, b in combinations(details, 2)
    )
    rows, columns = _dead_rows(greys), _dead_rows(greys.transpose(0, 2, 1))
    return [
        Check(
            "contrast",
            round(contrast, 1),
            contrast >= LEAST_CONTRAST,
            "Press harder, or moisten the finger.",
        ),
        Check(
            "dirt",
            round(shared, 2),
            shared <= MOST_SHARED,
            "Clean the sensor; use a different finger each time.",
        ),
        Check("dead rows", rows, not rows, "Replace the reader."),
        Check("dead columns", columns, not columns, "Replace the reader."),
    ]


def check_link(reader: Reader, pixels: int, seconds: float) -> list[Check]:
    """`pixels` arrived in `seconds`."""
    rate = round(pixels / seconds)
    if not isinstance(reader, Ef01Reader | GtReader):
        return []
    faults, possible = reader.link.faults, reader.link.baud / 10
    possible *= 2 if isinstance(reader, Ef01Reader) else 1  # two pixels a byte
    return [
        Check("link errors", faults, not faults, "Shorten the wires, or lower the baud rate."),
        Check("pixels a second", rate, rate > possible / 2, "Use a packet size of 128 or 256."),
    ]


def check_wake(reader: Reader, timeout: float, ask_for_touch: Callable[[], None]) -> None:
    pin = reader.wake.pin if isinstance(reader, Ef01Reader | GtReader) else None
    if pin is None:
        raise ReaderError("no wake pin is named. Add its GPIO, as --reader 'PORT?wake=17'.")
    if pin.is_active:
        raise ReaderError(
            "the wake pin is active with no finger. Dry the sensor, and check its supply. If it "
            "is high when touched, as an AS608's is, add &wake_active=high; if low, =low."
        )
    ask_for_touch()
    if not pin.wait_for_active(timeout):
        raise ReaderError(
            "the wake pin did not fire. Check its wire, and the touch circuit's supply."
        )


def _dead_rows(greys: Floats) -> int:
    """Rows that are flat in every image, between rows that are not."""
    detail = np.abs(np.diff(greys, axis=2)).mean(axis=2).max(axis=0)
    above, below = (np.maximum.accumulate(side) for side in (detail, detail[::-1]))
    near = cv2.dilate(detail[:, None], np.ones((9, 1)))[:, 0]
    inside = np.minimum(above, below[::-1]) > LIVELY
    return int((inside & (near > LIVELY) & (detail < DEAD * near)).sum())
