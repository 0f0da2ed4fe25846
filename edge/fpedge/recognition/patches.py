"""Cut the ridges round each minutia, turned to its direction and scaled to their period."""

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.contract import PATCH, PATCH_PERIODS


def cut_patches(ridges: Floats, minutiae: Floats, periods: Floats) -> Floats:
    """N x 1 x PATCH x PATCH, from the half-size ridge field of `Maps`."""
    centre = (minutiae[:, 0] - 0.5 + 1j * (minutiae[:, 1] - 0.5)) / 2
    step = np.exp(1j * minutiae[:, 2]) * periods * (PATCH_PERIODS / PATCH / 2)
    corner = centre - step * (1 + 1j) * (PATCH - 1) / 2
    placements = np.column_stack(
        [step.real, -step.imag, corner.real, step.imag, step.real, corner.imag]
    ).reshape(-1, 2, 3)
    patches = np.empty((len(minutiae), 1, PATCH, PATCH), np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for patch, placement in zip(patches, placements, strict=True):
        cv2.warpAffine(ridges, placement, (PATCH, PATCH), patch[0], flags)
    return patches
