"""Is there a finger in the image at all?"""

from fpedge.arrays import Floats
from fpedge.recognition.maps import Maps


def shows_finger(maps: Maps, minutiae: Floats) -> bool:
    return len(minutiae) >= 4 and maps.mask.sum() > 300
