"""The synthetic fingers that one training process learns from."""

from collections.abc import Callable

import numpy as np

from fpedge.synthetic import Finger, grow_finger
from fpedge.system.parallel import on_every_core
from fpedge_training.cluster import Cluster

SEEDS_PER_RUN = 1 << 32  # seeds below this are never trained on: demos and tests use them


def from_fingers[T](
    make: Callable[[np.random.Generator, Finger], T],
    seed: int,
    count: int,
    cluster: Cluster,
    twins: int = 1,
) -> list[T]:
    """What `make` gives for this process's part of `count` fingers.

    Each `twins` in a row have one flow.
    """
    seeds = [(flow, twin) for flow in _flows(seed, count, cluster, twins) for twin in range(twins)]
    return on_every_core(
        lambda pair: make(np.random.default_rng([3, *pair]), grow_finger(*pair)), seeds, "fingers"
    )


def from_families[T](
    make: Callable[[np.random.Generator, list[Finger]], T],
    seed: int,
    count: int,
    cluster: Cluster,
    twins: int,
) -> list[T]:
    """As `from_fingers`, but `make` is given all the fingers of one flow together."""

    def family(flow: int) -> T:
        return make(np.random.default_rng([3, flow]), [grow_finger(flow, n) for n in range(twins)])

    return on_every_core(family, _flows(seed, count, cluster, twins), "fingers")


def _flows(seed: int, count: int, cluster: Cluster, twins: int) -> list[int]:
    first = (seed + 1) * SEEDS_PER_RUN + cluster.rank
    return [first + n * cluster.size for n in range(cluster.share(-(-count // twins)))]
