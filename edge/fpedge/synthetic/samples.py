"""Ordinary impressions of numbered fingers, for demonstrations, benchmarks and tests."""

import numpy as np

from fpedge.arrays import Grey
from fpedge.synthetic.finger import grow_finger
from fpedge.synthetic.impression import take_impression


def sample_images(finger: int, count: int) -> list[Grey]:
    """The same images on every call. No network is trained on these fingers."""
    grown, rng = grow_finger(finger), np.random.default_rng([4, finger])
    return [
        take_impression(rng, grown, turn=0.4, moisture=rng.uniform(0, 0.4)).image
        for _ in range(count)
    ]
