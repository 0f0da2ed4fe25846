"""The synthetic fingers that one training process learns from."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fpedge.cores import on_every_core
from fpedge.synthetic import Finger, grow_finger
from fpedge_training.cluster import Cluster

SEEDS_PER_RUN = 1 << 32  # seeds below this are never trained on: demos and tests use them

T = TypeVar("T")


def from_fingers(
    make: Callable[[np.random.Generator, Finger], T],
    seed: int,
    count: int,
    cluster: Cluster,
    twins: int = 1,
) -> list[T]:
    """What `make` gives for this process's part of `count` fingers.

    Each `twins` in a row have one flow.
    """
    first = (seed + 1) * SEEDS_PER_RUN + cluster.rank
    families = cluster.share(-(-count // twins))
    seeds = [(first + n * cluster.size, twin) for n in range(families) for twin in range(twins)]
    return on_every_core(
        lambda pair: make(np.random.default_rng([3, *pair]), grow_finger(*pair)), seeds, "fingers"
    )
