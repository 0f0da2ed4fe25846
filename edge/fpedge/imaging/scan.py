"""An image brought to the working resolution."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from fpedge.arrays import Grey
from fpedge.errors import InputError
from fpedge.imaging.resolution import WORKING_DPI, Resolution, check_size


@dataclass(frozen=True)
class Scan:
    pixels: Grey = field(repr=False)  # at 500 dpi
    resolution: Resolution  # of the original
    size: tuple[int, int]  # its width and height


def to_scan(image: Grey, resolution: Resolution) -> Scan:
    if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
        raise InputError(
            f"the array has shape {image.shape} and type {image.dtype}. "
            "Pass uint8 rows of grey levels, or of RGB or RGBA, with at least one pixel."
        )
    height, width = image.shape
    check_size(width, height, resolution)
    across, down = (WORKING_DPI / dpi for dpi in resolution)
    pixels = np.ascontiguousarray(image)
    if (across, down) != (1, 1) and min(width, height) > 1:
        # Averaging stops aliasing when shrinking far, but blurs when the scale is near 1.
        method = cv2.INTER_AREA if max(across, down) < 0.7 else cv2.INTER_CUBIC
        pixels = cv2.resize(pixels, None, fx=across, fy=down, interpolation=method)
    return Scan(pixels, resolution, (width, height))
