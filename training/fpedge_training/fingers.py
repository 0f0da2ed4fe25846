"""The synthetic fingers that one training process learns from."""

from concurrent.futures import ThreadPoolExecutor

import torch
from tqdm import tqdm

from fpedge.synthetic import Finger, grow_finger
from fpedge_training.cluster import Cluster

SEEDS_PER_RUN = 1 << 32  # seeds below this are never trained on: demos and tests use them


def grow_share(seed: int, count: int, twins: int, cluster: Cluster) -> list[Finger]:
    """This process's part of `count` fingers; each `twins` in a row have one flow."""
    first = (seed + 1) * SEEDS_PER_RUN + cluster.rank
    families = cluster.share(-(-count // twins))
    seeds = [(first + n * cluster.size, twin) for n in range(families) for twin in range(twins)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        grown = pool.map(lambda pair: grow_finger(*pair), seeds)
        return list(tqdm(grown, "growing fingers", len(seeds), disable=not cluster.leads))
