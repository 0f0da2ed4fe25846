"""How many minutiae had the chance to pair: those where both prints show the same skin.

Six pairs out of eight are strong evidence. Six out of forty are a look-alike.
"""

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.columns import Columns

NEAR, FAR = 25.0, 45.0  # pixels to the other print's nearest minutia: inside it, and outside
EXILE = 1e5


def shared_minutiae(
    probe: Columns, batch: Columns, ours: Floats, theirs: Floats, support: Floats
) -> Floats:
    """For each template, the minutiae of both prints in their overlap, summed by confidence.

    `ours` and `theirs` are the poses of the pairs, which align the prints by their `support`.
    """
    shares = support / (support.sum(axis=1, keepdims=True) + 1e-12)
    turn = np.exp(1j * np.angle(np.vecdot(ours[1] * shares, theirs[1])))[:, None]
    our_places = (probe.poses[0] - np.vecdot(shares, ours[0])[:, None]) * turn
    their_places = batch.poses[0] - np.vecdot(shares, theirs[0])[:, None]
    # Padding is sent far off, each print's in its own direction.
    our_places = np.where(probe.confidences, our_places, EXILE)
    their_places = np.where(batch.confidences, their_places, -EXILE)
    gaps = np.abs(our_places[:, :, None] - their_places[:, None])
    inside = ((FAR - np.stack([gaps.min(axis=2), gaps.min(axis=1)])) / (FAR - NEAR)).clip(0, 1)
    return np.vecdot(inside[0], probe.confidences) + np.vecdot(inside[1], batch.confidences)
