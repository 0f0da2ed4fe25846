"""Measure the ridge period, so that a child's finger is judged as an adult's is.

At a fixed scale, fine ridges blur into their flow, and strangers with one flow then match.
"""

import cv2
import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.recognition.columns import FARTHEST_PLACE
from fpedge.recognition.contract import CELL
from fpedge.recognition.maps import Maps, Network, at_minutiae, read_maps

USUAL_PERIOD = 9.0  # pixels
# The finest period that is read as it is, and what a finer one is enlarged to.
LEGIBLE = 7.0, USUAL_PERIOD
MOST_LEGIBLE = 9.0, 10.0  # worth its cost on a small print, which needs every minutia
PERIODS = (4.5, 18.0)
WINDOW = (17, 17)  # cells
OVERALL_WEIGHT = 0.1  # of the whole print in a local period, for where the ridges are weak


def read_legible_maps(image: Grey, network: Network, small: bool) -> tuple[Maps, float]:
    """The maps, and how many times the image had to be enlarged for them."""
    maps = read_maps(image, network)
    period = float(period_of(maps.slopes.mean(), maps.energy.mean()))
    finest, wanted = MOST_LEGIBLE if small else LEGIBLE
    zoom = min(wanted / period, FARTHEST_PLACE / max(image.shape))
    if period >= finest or not maps.mask.any():
        return maps, 1.0
    resized = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    rows, columns = (side - side % CELL for side in resized.shape)
    return read_maps(resized[:rows, :columns], network), zoom


def local_periods(maps: Maps, minutiae: Floats) -> Floats:
    """The period round each minutia. Unlike the whole print's, it survives a partial touch."""
    slopes, energy = (
        at_minutiae(cv2.blur(cells, WINDOW), minutiae) + OVERALL_WEIGHT * cells.mean()
        for cells in (maps.slopes, maps.energy)
    )
    return period_of(slopes, energy)


def period_of(slopes: Floats, energy: Floats) -> Floats:
    # Neighbouring samples of a wave of k radians a sample correlate by about (1 - k^2 / 8)^2,
    # whichever way it runs. The ridge field has a sample every two pixels.
    correlation = np.clip(1 - slopes / (4 * energy + 1e-9), 0, 0.99)
    return np.clip(4 * np.pi / np.sqrt(8 - 8 * np.sqrt(correlation)), *PERIODS)
