"""Minutiae as a template packs them, and unpacked into columns for the matcher."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.imaging.resolution import LONGEST_SIDE_INCHES, WORKING_DPI
from fpedge.recognition.contract import DESCRIPTOR_BITS, MOST_MINUTIAE

MINUTIA = np.dtype(
    [
        ("place", "<u2", 2),
        ("direction", "u1"),
        ("confidence", "u1"),
        ("fork", "u1"),
        ("descriptor", "u1", DESCRIPTOR_BITS // 8),
    ]
)
PLACE_STEP = 1 / 16  # of a pixel at 500 dpi
FARTHEST_PLACE = LONGEST_SIDE_INCHES * WORKING_DPI
DIRECTION_STEP = 2 * np.pi / 256
CONFIDENCE_STEP = 1 / 255

ABSENT = 1 << 15
RANKS = np.arange(MOST_MINUTIAE, dtype=np.uint16)
_HEADINGS = np.exp(1j * DIRECTION_STEP * np.arange(256)).astype(np.complex64)


class Columns(NamedTuple):
    """The last two axes are templates, and their minutiae padded to MOST_MINUTIAE."""

    words: Integers  # first axis: the descriptor, 64 bits at a time
    ranks: Integers  # a minutia's index in its template, plus ABSENT for padding
    poses: Floats  # first axis: the place as x + iy, and the direction as a unit number
    confidences: Floats  # 0 for padding

    @classmethod
    def of(cls, packed: Sequence[bytes]) -> Columns:
        counts = np.array([len(template) // MINUTIA.itemsize for template in packed])
        size = MOST_MINUTIAE * MINUTIA.itemsize
        padded = b"".join(template.ljust(size, b"\0") for template in packed)
        rows = np.frombuffer(padded, MINUTIA).reshape(-1, MOST_MINUTIAE)
        places = (rows["place"] * np.float32(PLACE_STEP)).view(np.complex64)[..., 0]
        return cls(
            words=np.moveaxis(rows["descriptor"].copy().view(np.uint64), 2, 0).copy(),
            ranks=np.where(counts[:, None] > RANKS, RANKS, RANKS + ABSENT),
            poses=np.stack([places, _HEADINGS[rows["direction"]]]),
            confidences=rows["confidence"] * np.float32(CONFIDENCE_STEP),
        )
