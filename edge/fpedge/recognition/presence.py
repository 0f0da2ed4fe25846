"""Is there a finger in the image at all?

The mask alone is too willing: it also takes in fur, brickwork and printed stripes. Photographs
give only weak ridges, and regular patterns give no minutiae.
"""

import cv2

from fpedge.arrays import Floats
from fpedge.recognition.maps import Maps, at_minutiae

CLEAR = 0.2  # of `Maps.energy`
LEAST_CLEAR_CELLS = 300  # about 12 square millimetres
LEAST_CLEAR_SHARE = 0.42  # of the mask
LEAST_MINUTIAE = 2.5  # on clear ridges, each counted by its confidence


def shows_finger(maps: Maps, minutiae: Floats) -> bool:
    clear = maps.mask & (cv2.blur(maps.energy, (5, 5)) > CLEAR)
    return bool(
        clear.sum() >= max(LEAST_CLEAR_CELLS, LEAST_CLEAR_SHARE * maps.mask.sum())
        and minutiae[at_minutiae(clear, minutiae), 3].sum() >= LEAST_MINUTIAE
    )
