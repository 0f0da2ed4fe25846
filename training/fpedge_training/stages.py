"""Train each network of a run, from its configuration."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from fpedge.arrays import Floats
from fpedge.recognition.extractor import Networks
from fpedge.recognition.maps import Network
from fpedge_training import checkpoints
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.descriptor_lesson import DescriptorLesson, look_at
from fpedge_training.embedding_fit import fit_embedding, pooled_views
from fpedge_training.fingers import grow_share
from fpedge_training.loop import Stage, train
from fpedge_training.minutiae_lesson import MinutiaeLesson
from fpedge_training.networks import DescriptorNet, EmbeddingNet, MinutiaeNet

ARCHITECTURES: dict[str, Callable[[dict[str, Any]], nn.Module]] = {
    "minutiae": lambda settings: MinutiaeNet(settings["widths"]),
    "descriptor": lambda settings: DescriptorNet(settings["widths"]),
    "embedding": lambda _: EmbeddingNet(),
}


def train_minutiae(config: Config, run: Path, cluster: Cluster) -> None:
    own = config.minutiae

    def lesson() -> MinutiaeLesson:
        fingers = grow_share(config.seed, own.fingers, 1, cluster)
        return MinutiaeLesson(fingers, cluster.share(own.batch), own.crop)

    train(
        Stage("minutiae", own, lambda: MinutiaeNet(own.widths), lesson), config.seed, run, cluster
    )


def train_descriptor(config: Config, run: Path, cluster: Cluster) -> None:
    own = config.descriptor

    def lesson() -> DescriptorLesson:
        network = _trained(run, "minutiae", cluster)
        fingers = grow_share(config.seed, own.fingers, own.twins, cluster)
        rng = np.random.default_rng([3, config.seed, cluster.rank])
        with cluster.autocast():
            seen = [
                look_at(rng, finger, network, own.impressions)
                for finger in tqdm(fingers, "taking impressions", disable=not cluster.leads)
            ]
        return DescriptorLesson(seen, cluster.share(own.batch), own.twins)

    stage = Stage("descriptor", own, lambda: DescriptorNet(own.widths), lesson)
    train(stage, config.seed, run, cluster)


def train_embedding(config: Config, run: Path, cluster: Cluster) -> None:
    own, began = config.embedding, time.monotonic()
    settings = {"seed": config.seed, **asdict(own)}
    if checkpoints.resume(run, "embedding", settings, cluster):
        return
    minutiae, descriptor = (_trained(run, name, cluster) for name in ("minutiae", "descriptor"))
    networks = Networks("", minutiae, descriptor, as_callable(EmbeddingNet()))
    # Fingers that the other networks have not seen, as users' will be.
    fingers = grow_share(config.seed + 1, own.fingers, 1, cluster)
    rng = np.random.default_rng([6, config.seed, cluster.rank])
    with cluster.autocast():
        progress = tqdm(fingers, "taking impressions", disable=not cluster.leads)
        views = [pooled_views(rng, finger, networks, own.impressions) for finger in progress]
    network = fit_embedding(cluster.gather(views))
    if cluster.leads:
        checkpoint = checkpoints.Checkpoint(
            settings=settings,
            step=0,
            seconds=time.monotonic() - began,
            hardware=cluster.describe(),
            network=network.state_dict(),
            optimiser={},
        )
        checkpoints.save(run, "embedding", checkpoint)


TRAINERS = {
    "minutiae": train_minutiae,
    "descriptor": train_descriptor,
    "embedding": train_embedding,
}


def _trained(run: Path, name: str, cluster: Cluster) -> Network:
    network = cluster.from_leader(restore(run, name) if cluster.leads else None)
    assert network is not None
    return as_callable(network.to(cluster.device))


def restore(run: Path, name: str) -> nn.Module:
    """A run's network as last saved, ready for inference."""
    checkpoint = checkpoints.require(run, name)
    network = ARCHITECTURES[name](checkpoint["settings"])
    network.load_state_dict(checkpoint["network"])
    return network.eval()


def as_callable(network: nn.Module) -> Network:
    """A torch network in the form that the runtime's stages take."""
    device = next(network.parameters()).device

    def run(inputs: Floats) -> list[Floats]:
        with torch.inference_mode():
            outputs = network(torch.from_numpy(inputs).to(device))
        several = (outputs,) if isinstance(outputs, Tensor) else outputs
        return [output.float().cpu().numpy() for output in several]

    return run
