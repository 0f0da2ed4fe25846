"""Clear impressions of numbered fingers, for demonstrations, benchmarks and tests."""

from collections.abc import Iterator
from itertools import count, cycle, islice

import cv2
import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.synthetic.finger import grow_finger
from fpedge.synthetic.impression import Impression, take_impression


def sample_images(finger: int, number: int) -> list[Grey]:
    """The same images on every call. No network is trained on these fingers."""
    grown, rng = grow_finger(finger), np.random.default_rng([4, finger])
    attempts = (take_impression(rng, grown, wander=15, turn=0.4, moisture=0.1) for _ in count())
    return [seen.image for seen in islice(filter(_is_clear, attempts), number)]


def endless_touches(finger: int, seed: int | None = None) -> Iterator[Grey]:
    """As a person's are, no two are placed alike."""
    rng = np.random.default_rng(seed)
    for image in cycle(sample_images(finger, 8)):
        yield placed_anew(rng, image)


def placed_anew(rng: np.random.Generator, image: Grey) -> Grey:
    rows, columns = image.shape
    move: Floats = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.uniform(-12, 12), 1)
    move[:, 2] += rng.uniform(-12, 12, 2)
    return cv2.warpAffine(image, move, (columns, rows), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def _is_clear(seen: Impression) -> bool:
    """Most impressions are harsher than a willing user's, to make the networks robust."""
    grey, ridges = seen.image[seen.mask], seen.ridges[seen.mask]
    return bool(
        seen.mask.mean() > 0.5 and grey.std() > 25 and np.corrcoef(grey, ridges)[0, 1] < -0.6
    )
