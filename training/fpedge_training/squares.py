"""Minutiae as 7 x 7 squares of pixels: taught by dice loss, and read as connected components."""

import cv2
import numpy as np
from torch import Tensor

from fpedge.arrays import Floats
from fpedge.recognition.contract import CELL
from fpedge.recognition.maps import Network

SIDE = 7
SMOOTHING = 1.0


def offsets(minutiae: Floats, rows: int, columns: int) -> tuple[Floats, Floats]:
    """From each minutia to each column and each row of cells."""
    x, y = (minutiae[:, :2].T[..., None, None] + 0.5) / CELL - 0.5
    return np.abs(x - np.arange(columns)), np.abs(y - np.arange(rows)[:, None])


def spread(dx: Floats, dy: Floats) -> Floats:
    """Each minutia spreads a total of 1 over its four nearest cells.

    So the heat round a peak sums to the chance of a minutia, and its centroid is the position.
    """
    return (1 - dx).clip(0) * (1 - dy).clip(0)


def draw_squares(minutiae: Floats, rows: int, columns: int) -> Floats:
    """A map of cells for each of a cell's pixels."""
    pixels = np.zeros((rows * CELL, columns * CELL), np.uint8)
    x, y = np.rint(minutiae[:, :2]).astype(int).T
    pixels[y, x] = 1
    squares = cv2.dilate(pixels, np.ones((SIDE, SIDE))).reshape(rows, CELL, columns, CELL)
    return squares.transpose(1, 3, 0, 2).reshape(-1, rows, columns)


def dice_loss(logits: Tensor, squares: Tensor) -> Tensor:
    chances = logits.sigmoid()
    shared, total = (chances * squares).sum(), chances.sum() + squares.sum()
    return 1 - (2 * shared + SMOOTHING) / (total + SMOOTHING)


def as_heat(network: Network) -> Network:
    """So that the one extractor reads it: a component is a minutia, as sure as it is large."""

    def run(image: Floats) -> list[Floats]:
        logits, fields = network(image)
        rows, columns = logits.shape[2:]
        pixels = logits[0, :-1].reshape(CELL, CELL, rows, columns).transpose(2, 0, 3, 1)
        found = (pixels > 0).reshape(rows * CELL, -1).view(np.uint8)
        _, _, sizes, centroids = cv2.connectedComponentsWithStats(found)
        sureness = (sizes[1:, cv2.CC_STAT_AREA, None, None] / SIDE**2).clip(max=1)
        heat = (spread(*offsets(centroids[1:], rows, columns)) * sureness).sum(axis=0)
        odds = heat.clip(1e-9, 0.999) / (1 - heat.clip(max=0.999))
        return [np.stack([np.log(odds), logits[0, -1]], dtype=np.float32)[None], fields]

    return run
