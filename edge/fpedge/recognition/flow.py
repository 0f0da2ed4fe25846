"""Which way the ridges run."""

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.contract import FLOW_SAMPLES
from fpedge.recognition.maps import Maps, to_cells

FLOW_CELL = 8  # image pixels
FAINT = 0.15  # slopes well below this leave the flow near 0
SAMPLE_PERIODS = 2.5  # between samples of the flow round a minutia

_STEPS = (np.arange(FLOW_SAMPLES) - (FLOW_SAMPLES - 1) / 2) * SAMPLE_PERIODS
_GRID = (_STEPS + 1j * _STEPS[:, None]).ravel()


def ridge_flow(maps: Maps) -> Floats:
    """A complex number a cell: twice the angle across the ridges, and near 1 in size if clear."""
    dx, dy = (cv2.Scharr(maps.ridges, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    xx, yy, xy = (
        cv2.GaussianBlur(to_cells(to_cells(product)), (3, 3), 0.7)
        for product in (dx * dx, dy * dy, dx * dy)
    )
    near_print = to_cells(cv2.dilate(maps.bold.astype(np.float32), np.ones((13, 13))))
    return near_print * (xx - yy + 2j * xy) / np.hypot(xx + yy, FAINT)


def flow_around(flow: Floats, minutiae: Floats, periods: Floats) -> Floats:
    """N x 2 * FLOW_SAMPLES ** 2: the flow far round each minutia, as seen from its direction."""
    heading = np.exp(1j * minutiae[:, 2:3])
    places = minutiae[:, :1] + 1j * minutiae[:, 1:2] + heading * periods[:, None] * _GRID
    x, y = (
        ((axis + 0.5) / FLOW_CELL - 0.5).astype(np.float32) for axis in (places.real, places.imag)
    )
    samples = cv2.remap(flow[..., None].view(np.float32), x, y, cv2.INTER_LINEAR)
    return (samples.view(np.complex64)[..., 0] / heading**2).astype(np.complex64).view(np.float32)
