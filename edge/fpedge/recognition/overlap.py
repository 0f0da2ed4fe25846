"""How many minutiae had the chance to pair: those where both prints show the same skin.

Six pairs out of eight are strong evidence. Six out of forty are a look-alike.
"""

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.columns import Columns
from fpedge.recognition.contract import MOST_MINUTIAE

NEAR, FAR = 25.0, 45.0  # pixels to the other print's nearest minutia: inside it, and outside
EXILE = 1e8  # added to the squared distance from padding


def shared_minutiae(
    probe: Columns, batch: Columns, ours: Floats, theirs: Floats, support: Floats
) -> Floats:
    """For each template, the minutiae of both prints in their overlap, summed by confidence.

    `ours` and `theirs` are the poses of the pairs, which align the prints by their `support`.
    """
    shares = support / (support.sum(axis=1, keepdims=True) + 1e-12)
    turn = np.vecdot(ours[1] * shares, theirs[1])
    places = np.empty((2, *batch.confidences.shape), np.complex64)
    places[0] = (probe.poses[0] - np.vecdot(shares, ours[0])[:, None]) * np.sign(turn)[:, None]
    places[1] = batch.poses[0] - np.vecdot(shares, theirs[0])[:, None]
    confidences = np.empty(places.shape, np.float32)
    confidences[0], confidences[1] = probe.confidences, batch.confidences
    gaps = _gaps(places, confidences == 0)
    depth = np.maximum(FAR - gaps, 0)
    inside = np.minimum(depth, FAR - NEAR)
    return np.vecdot(inside, confidences).sum(axis=0) / (FAR - NEAR)


def _gaps(places: Floats, absent: Floats) -> Floats:
    """From each place in either print to the nearest in the other."""
    # |a - b|^2 is |a|^2 + |b|^2 - 2ab, of which the last two terms are one matrix product.
    squares = np.square(np.abs(places))
    targets, sources = np.ones((2, *places.shape[:2], 3, MOST_MINUTIAE), np.float32)
    sources[:, :, 0], sources[:, :, 1] = places.real, places.imag
    np.multiply(sources[:, :, :2], -2, out=targets[:, :, :2])
    targets[:, :, 2] = squares + absent * np.float32(EXILE)
    table = np.empty((MOST_MINUTIAE, *places.shape), np.float32)
    np.matmul(targets[::-1].mT, sources, out=table.transpose(1, 2, 0, 3))
    return np.sqrt(np.abs(table.min(axis=0) + squares))
