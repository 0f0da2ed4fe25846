"""Is there a finger in the image at all?

The mask alone is too willing: it also takes in fur, brickwork and printed stripes. Photographs
give only weak ridges, and regular patterns give no minutiae.
"""

import cv2

from fpedge.arrays import Floats
from fpedge.recognition.contract import CELL
from fpedge.recognition.maps import Maps

CLEAR = 0.2  # mean square of the ridge field; it is near 0.5 where the network has no doubt
LEAST_CLEAR_CELLS = 300  # about 12 square millimetres
LEAST_CLEAR_SHARE = 0.42  # of the mask
LEAST_MINUTIAE = 2.5  # on clear ridges, each counted by its confidence


def shows_finger(maps: Maps, minutiae: Floats) -> bool:
    energy = cv2.resize(maps.ridges**2, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    clear = maps.mask & (cv2.blur(energy, (5, 5)) > CLEAR)
    column, row = (minutiae[:, :2] // CELL).astype(int).T
    return bool(
        clear.sum() >= max(LEAST_CLEAR_CELLS, LEAST_CLEAR_SHARE * maps.mask.sum())
        and minutiae[clear[row, column], 3].sum() >= LEAST_MINUTIAE
    )
