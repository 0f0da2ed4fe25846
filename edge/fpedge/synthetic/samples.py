"""Clear impressions of numbered fingers, for demonstrations, benchmarks and tests."""

from itertools import count, islice

import numpy as np

from fpedge.arrays import Grey
from fpedge.synthetic.finger import grow_finger
from fpedge.synthetic.impression import Impression, take_impression


def sample_images(finger: int, number: int) -> list[Grey]:
    """The same images on every call. No network is trained on these fingers."""
    grown, rng = grow_finger(finger), np.random.default_rng([4, finger])
    attempts = (take_impression(rng, grown, wander=15, turn=0.4, moisture=0.1) for _ in count())
    return [seen.image for seen in islice(filter(_is_clear, attempts), number)]


def _is_clear(seen: Impression) -> bool:
    """Most impressions are harsher than a willing user's, to make the networks robust."""
    grey, ridges = seen.image[seen.mask], seen.ridges[seen.mask]
    return bool(
        seen.mask.mean() > 0.5 and grey.std() > 25 and np.corrcoef(grey, ridges)[0, 1] < -0.6
    )
