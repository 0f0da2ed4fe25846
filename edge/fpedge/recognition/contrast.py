"""Remove a sensor's brightness and gain, so that the network sees only the pattern."""

import cv2
import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.recognition.contract import CELL

NOISE_FLOOR = 4.0  # grey levels; weaker detail is not amplified to full strength
LIMIT = 3.0


def normalise(image: Grey) -> Floats:
    """Darkness against the neighbourhood, in local deviations. Sides are multiples of CELL."""
    scratch = image.astype(np.float32)  # reused, since fresh memory costs more than the arithmetic
    detail = _enlarge(_neighbourhood(scratch))
    detail -= scratch
    variance = _neighbourhood(np.square(detail, out=scratch))
    detail *= _enlarge(1 / np.sqrt(variance + NOISE_FLOOR**2), scratch)
    return np.clip(detail, -LIMIT, LIMIT, out=detail)


def _neighbourhood(values: Floats) -> Floats:
    # Averaging cells first makes the wide blur sixteen times cheaper.
    for _ in range(CELL.bit_length() - 1):
        values = cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(values, (9, 9), 1.6)


def _enlarge(cells: Floats, out: Floats | None = None) -> Floats:
    return cv2.resize(cells, None, out, CELL, CELL, cv2.INTER_LINEAR)
