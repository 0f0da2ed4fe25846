"""Take out of the embedding the directions that tell a person's sex.

Each round removes the direction of the best linear attacker that is left. Rounds are fitted on
resampled people, since one estimate would leave its own error behind for a new attacker to find.
"""

from pathlib import Path

import numpy as np
import torch

from fpedge.arrays import Floats, Integers
from fpedge.cores import on_every_core
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import NETWORKS
from fpedge.recognition.extractor import Networks, extract
from fpedge_training import checkpoints, stages
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.labelled import Labelled


def eraser(embeddings: Floats, female: Integers, people: Integers, directions: int) -> Floats:
    """A projection, to multiply embeddings by."""
    rng, projection = np.random.default_rng(13), np.eye(embeddings.shape[1])
    for _ in range(directions):
        left = embeddings @ projection
        weights = rng.exponential(size=people.max() + 1)[people]
        men, women = (np.average(left, 0, weights * (female == sex)) for sex in (0, 1))
        gap = (women - men) / np.linalg.norm(women - men)
        projection -= np.outer(gap, gap)
    return projection.astype(np.float32)


def erase_run(config: Config, run: Path, cluster: Cluster, prints: Labelled) -> None:
    if not checkpoints.find(run, "minutiae"):
        for name, start in checkpoints.unbundle(current_manifest()).items():
            checkpoints.save(run, name, start)
    networks = Networks("", *(stages.trained(run, name, cluster) for name in NETWORKS))
    embeddings = np.array(
        on_every_core(
            lambda n: extract(prints.scan(n), networks).template.embedding,
            range(len(prints.images)),
            "extracting",
        )
    )
    found = embeddings.any(axis=1)
    labels = prints.female[found], prints.people[found]
    projection = torch.from_numpy(eraser(embeddings[found], *labels, config.erase.directions))
    checkpoint = checkpoints.require(run, "embedding")
    checkpoint["network"] = {
        key: projection @ w.float() for key, w in checkpoint["network"].items()
    }
    checkpoint["real"] = f"sex erased, on {found.sum():,} prints"
    checkpoints.save(run, "embedding", checkpoint)
