"""Read minutiae off the network's maps."""

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.recognition.contract import CELL, MOST_MINUTIAE
from fpedge.recognition.maps import Maps, to_cells

LEAST_CONFIDENCE = 0.04
LEAST_STRENGTH = 0.15  # of the print's boldest ridges
_DOWN, _ACROSS = np.mgrid[-1:2, -1:2].reshape(2, 9)


def find_minutiae(maps: Maps, most: int = MOST_MINUTIAE) -> Floats:
    """N x 4, the surest first: x, y, direction, confidence."""
    # The quantised heat has flat peaks; a light blur leaves one highest cell in each.
    smooth = cv2.GaussianBlur(maps.heat, (3, 3), 0.4)
    peaks = (smooth >= cv2.dilate(smooth, np.ones((3, 3)))) & (smooth > LEAST_CONFIDENCE / 9)
    row, column = np.nonzero((peaks & _beyond_residue(maps))[1:-1, 1:-1])
    rows, columns = row[:, None] + 1 + _DOWN, column[:, None] + 1 + _ACROSS
    heat = maps.heat[rows, columns]
    chance = heat.sum(axis=1)
    x, y = (((cells * heat).sum(axis=1) / chance + 0.5) * CELL - 0.5 for cells in (columns, rows))
    direction = np.angle((maps.heading[rows, columns] * heat).sum(axis=1))
    found = np.column_stack([x, y, direction, chance.clip(max=1)]).astype(np.float32)
    surest = np.argsort(-chance, kind="stable")[:most]
    return found[surest[chance[surest] >= LEAST_CONFIDENCE]]


def _beyond_residue(maps: Maps) -> Flags:
    """Where ridges are not far fainter than the print's boldest.

    What earlier touches left beside a finger is the same in every image, so it would match itself.
    """
    grey = to_cells(maps.image)
    darkness = cv2.subtract(cv2.blur(grey, (7, 7)), grey, dtype=cv2.CV_32F)
    strength = np.abs(cv2.blur(to_cells(darkness * maps.ridges), (7, 7)))
    on_print = strength[maps.mask]
    return strength >= LEAST_STRENGTH * (np.percentile(on_print, 90) if on_print.size else 0)
