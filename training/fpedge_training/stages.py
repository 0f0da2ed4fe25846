"""Train each network of a run, from its configuration."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from fpedge.arrays import Floats
from fpedge.recognition.maps import Network
from fpedge_training import checkpoints
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.descriptor_lesson import DescriptorLesson, look_at
from fpedge_training.fingers import grow_share
from fpedge_training.loop import Stage, train
from fpedge_training.minutiae_lesson import MinutiaeLesson
from fpedge_training.networks import DescriptorNet, MinutiaeNet

ARCHITECTURES = {"minutiae": MinutiaeNet, "descriptor": DescriptorNet}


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
        teacher = cluster.from_leader(restore(run, "minutiae") if cluster.leads else None)
        assert teacher is not None
        network = as_callable(teacher.to(cluster.device))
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


TRAINERS = {"minutiae": train_minutiae, "descriptor": train_descriptor}


def restore(run: Path, name: str) -> nn.Module:
    """A run's network as last saved, ready for inference."""
    checkpoint = checkpoints.require(run, name)
    network: nn.Module = ARCHITECTURES[name](checkpoint["settings"]["widths"])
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
