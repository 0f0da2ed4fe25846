"""Is there a finger in the image at all?

The mask alone is too willing: it also takes in fur, brickwork and printed stripes. Photographs
give only weak ridges, and regular patterns give no minutiae.
"""

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.maps import Maps, at_minutiae

CLEAR = 0.2  # of `Maps.energy`
LEAST_CLEAR_CELLS = 300  # about 12 square millimetres
LEAST_CLEAR_SHARE = 0.5  # of the mask
CELLS_A_MINUTIA = 2000  # of clear ridges, at most; on a finger it is nearer 100
LEAST_MINUTIAE = (1.2, 5)  # that this asks of the smallest and the largest prints


def shows_finger(maps: Maps, minutiae: Floats) -> bool:
    clear = maps.mask & (cv2.blur(maps.energy, (5, 5)) > CLEAR)
    area, sure = clear.sum(), (minutiae[at_minutiae(clear, minutiae), 3] ** 2).sum()
    return bool(
        area >= max(LEAST_CLEAR_CELLS, LEAST_CLEAR_SHARE * maps.mask.sum())
        and sure >= np.clip(area / CELLS_A_MINUTIA, *LEAST_MINUTIAE)
    )
