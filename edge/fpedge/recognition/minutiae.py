"""Read minutiae off the network's maps."""

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.recognition.contract import CELL, MOST_MINUTIAE
from fpedge.recognition.maps import Maps

LEAST_CONFIDENCE = 0.012  # even so faint a peak recurs, and anchors a descriptor on a small print
_DOWN, _ACROSS = np.mgrid[-1:2, -1:2].reshape(2, 9)


def find_minutiae(maps: Maps, most: int = MOST_MINUTIAE) -> Floats:
    """N x 4, the surest first: x, y, direction, confidence."""
    # The quantised heat has flat peaks; a light blur leaves one highest cell in each.
    smooth = cv2.GaussianBlur(maps.heat, (3, 3), 0.4)
    peaks = (smooth >= cv2.dilate(smooth, np.ones((3, 3)))) & (smooth > LEAST_CONFIDENCE / 9)
    peaks &= maps.bold
    peaks[0] = peaks[-1] = peaks[:, 0] = peaks[:, -1] = False
    width = peaks.shape[1]
    around = np.flatnonzero(peaks)[:, None] + (_DOWN * width + _ACROSS)
    heat = maps.heat.ravel()[around]
    chance = heat.sum(axis=1)
    surest = np.argsort(-chance, kind="stable")[:most]
    surest = surest[chance[surest] >= LEAST_CONFIDENCE]
    around, heat, chance = around[surest], heat[surest], chance[surest]
    cells = np.divmod(around, width)
    centres = np.vecdot(cells, heat) / chance
    y, x = (centres + 0.5) * CELL - 0.5
    cosine, sine = np.vecdot(maps.heading.reshape(2, -1)[:, around], heat)
    return np.array([x, y, np.arctan2(sine, cosine), np.minimum(chance, 1)], np.float32).T.copy()


def are_forks(maps: Maps, minutiae: Floats, periods: Floats) -> Flags:
    """A fork's extra line is a valley; an ending's is a ridge. Ridges are taken to be dark."""
    ahead = minutiae[:, 0] + 1j * minutiae[:, 1] + 0.6 * periods * np.exp(1j * minutiae[:, 2])
    x, y = ((axis[None].astype(np.float32) - 0.5) / 2 for axis in (ahead.real, ahead.imag))
    return cv2.remap(maps.ridges, x, y, cv2.INTER_LINEAR)[0] < 0
