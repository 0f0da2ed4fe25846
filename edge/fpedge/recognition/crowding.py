"""Does the image hold more than one finger? Lengths are in ridge periods."""

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.recognition.flow import FLOW_CELL

CLEAR = 0.5  # of the flow
LONGEST_FINGER = 76
LARGEST_FRAGMENT = 330  # area of a separate piece, such as the skin below the joint
CORE = 0.6  # how nearly the flow must turn as round a loop's core
CORES_APART = 18
WHORL_LENGTH, WHORL_FACING = 40, 1.1  # a whorl's two cores open towards each other, in radians

_OFFSETS = np.arange(-8, 9, dtype=np.float32)
_BELL = np.exp(-(_OFFSETS**2) / 32)
_RAMP = _OFFSETS * _BELL / (np.outer(_BELL, _BELL) * np.hypot(_OFFSETS, _OFFSETS[:, None])).sum()


def shows_two_fingers(flow: Floats, period: float) -> bool:
    cell = FLOW_CELL / period
    clear = np.abs(flow) > CLEAR
    return bool(
        _length(clear) * cell > LONGEST_FINGER
        or _second_piece(clear) * cell**2 > LARGEST_FRAGMENT
        or _has_second_core(flow, cell)
    )


def _length(clear: Flags) -> float:
    """Of the ellipse with the same moments."""
    m = cv2.moments(clear.view(np.uint8))
    spread = m["mu20"] + m["mu02"] + np.hypot(m["mu20"] - m["mu02"], 2 * m["mu11"])
    return 4 * np.sqrt(spread / (2 * m["m00"] + 1))


def _second_piece(clear: Flags) -> int:
    parted = cv2.morphologyEx(clear.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    areas = cv2.connectedComponentsWithStats(parted, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    return sorted([0, 0, *areas])[-2]


def _has_second_core(flow: Floats, cell: float) -> bool:
    """One that cannot be on the same finger as the strongest of all."""
    across, down = (
        cv2.sepFilter2D(
            flow[..., None].view(np.float32), -1, along_x, along_y, borderType=cv2.BORDER_CONSTANT
        ).view(np.complex64)[..., 0]
        for along_x, along_y in ((_RAMP, _BELL), (_BELL, _RAMP))
    )
    openings = 1j * down - across  # of length near 1 at a core, pointing out of its loop
    rows, columns = np.nonzero(np.abs(openings) > CORE)
    if not len(rows):
        return False
    cores, places = openings[rows, columns], cell * (columns + 1j * rows)
    first = np.abs(cores).argmax()
    away = places - places[first]
    whorl = np.abs(away) < WHORL_LENGTH
    for opening in (cores[first], -cores):
        whorl &= np.abs(np.angle(opening * away.conj())) < WHORL_FACING
    return bool(((np.abs(away) > CORES_APART) & ~whorl).any())
