"""Pool what surrounds the minutiae into the embedding network's fixed-length input.

Everything is seen from each minutia's own place and direction, so the finger may lie anyhow.
"""

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.flow import flow_around

PERIOD_TURN = 10  # radians for each factor of e


def pool(features: Floats, flow: Floats, minutiae: Floats, periods: Floats, zoom: float) -> Floats:
    """1 x (PATCH_FEATURES + TEXTURE_FEATURES)."""
    weights = np.sqrt(minutiae[:, 3])
    weights /= weights.sum()
    # Cubing keeps a rare, strong feature from drowning in the other minutiae's weak ones.
    local = features * features
    local *= features
    around = flow_around(flow, minutiae, periods)
    # On a circle, a cosine measures how close two periods are.
    angle = PERIOD_TURN * (weights @ np.log(periods / zoom))
    parts = np.cbrt(weights @ local), weights @ around, [np.cos(angle), np.sin(angle)]
    return np.concatenate(parts, dtype=np.float32)[None]
