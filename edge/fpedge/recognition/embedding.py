"""Pool what surrounds the minutiae into the embedding network's fixed-length input.

Everything is seen from each minutia's own place and direction, so the finger may lie anyhow.
"""

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.flow import flow_around


def pool(features: Floats, flow: Floats, minutiae: Floats, periods: Floats, zoom: float) -> Floats:
    """1 x (PATCH_FEATURES + TEXTURE_FEATURES)."""
    weights = np.sqrt(minutiae[:, 3])
    # Cubing keeps a rare, strong feature from drowning in the other minutiae's weak ones.
    local = features * features * features
    texture = np.column_stack([flow_around(flow, minutiae, periods), np.log(periods / zoom)])
    return np.r_[weights @ local, weights @ texture][None].astype(np.float32) / weights.sum()
