"""Which way the ridges run, and how far apart."""

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.contract import FLOW_SAMPLES
from fpedge.recognition.maps import Maps, to_cells
from fpedge.recognition.spacing import period_of

FLOW_CELL = 8  # image pixels
FAINT = 0.15  # slopes well below this leave the flow near 0
CLEAR_ENERGY = 0.48  # of ridges of which the network has no doubt
SAMPLE_PERIODS = 2.5  # between samples of the flow round a minutia

_NEAR = np.ones((13, 13), np.uint8)
_STEPS = (np.arange(FLOW_SAMPLES) - (FLOW_SAMPLES - 1) / 2) * SAMPLE_PERIODS
_GRID = (_STEPS + 1j * _STEPS[:, None]).ravel()


def ridge_flow(maps: Maps) -> Floats:
    """A complex number a cell: twice the angle across the ridges, and near 1 in size if clear."""
    across, down, total = cv2.split(cv2.GaussianBlur(maps.gradients, (3, 3), 0.7))
    near_print = to_cells(cv2.dilate(maps.bold.view(np.uint8), _NEAR).astype(np.float32))
    share = near_print / cv2.sqrt(total * total + FAINT**2)
    return cv2.merge([across * share, down * share]).view(np.complex64)[..., 0]


def texture_fields(maps: Maps, zoom: float) -> Floats:
    """On the flow's cells, as `Texture.fields` has them."""
    across, down, _ = cv2.split(cv2.GaussianBlur(maps.gradients, (3, 3), 0.5))
    slopes, energy = (
        cv2.GaussianBlur(to_cells(m), (3, 3), 0.7) for m in (maps.slopes, maps.energy)
    )
    clarity = np.minimum(cv2.GaussianBlur(to_cells(maps.energy), (3, 3), 0.5) / CLEAR_ENERGY, 1)
    clarity *= to_cells((maps.mask & maps.bold).astype(np.float32))
    share = clarity / (cv2.magnitude(across, down) + 1e-9)
    spacing = np.log(period_of(slopes, energy) / np.float32(zoom))
    return cv2.merge([across * share, down * share, spacing * clarity, clarity])


def flow_around(flow: Floats, minutiae: Floats, periods: Floats) -> Floats:
    """N x 2 * FLOW_SAMPLES ** 2: the flow far round each minutia, as seen from its direction."""
    heading = np.exp(1j * minutiae[:, 2:3])
    places = minutiae[:, :1] + 1j * minutiae[:, 1:2] + heading * periods[:, None] * _GRID
    x, y = (
        ((axis + 0.5) / FLOW_CELL - 0.5).astype(np.float32) for axis in (places.real, places.imag)
    )
    samples = cv2.remap(flow[..., None].view(np.float32), x, y, cv2.INTER_LINEAR)
    return (samples.view(np.complex64)[..., 0] / heading**2).astype(np.complex64).view(np.float32)
