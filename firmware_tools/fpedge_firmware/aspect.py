"""Measure the shape of a sensor's pixels, from one finger at two angles.

Turning a finger a quarter turn puts its length along the other axis. Any stretch then shows.
"""

import numpy as np

from fpedge.api import Template, compare, extract
from fpedge.recognition.matcher import paired_minutiae
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Capture, Pixels

Dpi = tuple[float, float]

TRIED = np.geomspace(0.625, 1.6, 17)
SURE = 60  # a score
LEAST_TURN = np.radians(40)  # from both upright and upside down
LEAST_PAIRS = 6


def measure_dpi(first: Pixels, second: Pixels, stated: Dpi) -> Dpi:
    """The resolution across and down. Only their ratio is measured: their product is kept."""

    def dpi(aspect: float) -> Dpi:
        mean = float(np.sqrt(stated[0] * stated[1]))
        across, down = np.clip([mean * aspect**0.5, mean / aspect**0.5], 250, 1000).tolist()
        return across, down

    def templates(aspect: float) -> list[Template]:
        captures = (Capture.of(raw, dpi(aspect), "unknown") for raw in (first, second))
        return [extract(capture.image, capture.dpi) for capture in captures]

    aspect = float(max(TRIED, key=lambda aspect: compare(*templates(aspect))))
    a, b = templates(aspect)
    pairs = np.array(paired_minutiae(a, b))
    if compare(a, b) < SURE or len(pairs) < LEAST_PAIRS:
        raise ReaderError("the two touches overlap too little. Use the middle of one finger twice.")
    ours, theirs = a.minutiae[pairs[:, 0], :2], b.minutiae[pairs[:, 1], :2]
    move = np.linalg.lstsq(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0))[0].T
    # A turn seen through pixels `left` times too tall is [[c, -s * left], [s / left, c]].
    sine_squared = -move[0, 1] * move[1, 0]
    if sine_squared < np.sin(LEAST_TURN) ** 2:
        raise ReaderError("the finger did not turn enough. Give it a quarter turn, and try again.")
    return dpi(aspect * float(np.sqrt(-move[0, 1] / move[1, 0])))
