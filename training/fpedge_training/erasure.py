"""Take out of the embedding the directions that tell a person's sex.

The gap between the sexes' means is only estimated, and a new attacker finds what the estimate
missed. So the directions in which people differ most go too: a trait of a person lies in what
their fingers share, and telling fingers apart needs little of that.
"""

from pathlib import Path

import numpy as np
import torch

from fpedge.arrays import Floats, Integers
from fpedge.inference.loading import current_manifest
from fpedge.recognition.extractor import Networks, extract
from fpedge.system.parallel import on_every_core
from fpedge_training import checkpoints, stages
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.embedding_fit import PERIOD
from fpedge_training.labelled import Labelled


def eraser(embeddings: Floats, female: Integers, people: Integers, directions: int) -> Floats:
    """A projection, to multiply embeddings by."""
    centred = embeddings - embeddings.mean(axis=0)
    means = [centred[people == person].mean(axis=0) for person in np.unique(people)]
    gap, period = (female - female.mean()) @ centred, np.eye(centred.shape[1])[-PERIOD:]
    shared = np.linalg.svd(means, full_matrices=False)[2][:-1]
    basis = np.linalg.qr(np.vstack([gap, period, shared]).T)[0][:, :directions]
    return (np.eye(len(basis)) - basis @ basis.T).astype(np.float32)


def erase_run(config: Config, run: Path, cluster: Cluster, prints: Labelled) -> None:
    if not checkpoints.find(run, "minutiae"):
        for name, start in checkpoints.unbundle(current_manifest()).items():
            checkpoints.save(run, name, start)
    networks = Networks("", **{n: stages.trained(run, n, cluster) for n in stages.networks_in(run)})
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
