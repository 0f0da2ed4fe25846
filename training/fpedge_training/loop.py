"""The one training loop: seeded, resumable, on any number of processes."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from fpedge.arrays import Floats
from fpedge_training import checkpoints
from fpedge_training.cluster import Cluster
from fpedge_training.config import Schedule
from fpedge_training.optimiser import Optimiser

CHECKPOINT_STEPS = 250


class Lesson(Protocol):
    """What one network learns from."""

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Inputs and answers."""

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]: ...


@dataclass(frozen=True)
class Stage:
    name: str
    schedule: Schedule
    network: Callable[[], nn.Module]
    lesson: Callable[[], Lesson]  # slow, so not made for a stage that has finished
    real: str = ""  # what it learns from real prints


@dataclass(frozen=True)
class _Batches(Dataset[tuple[Floats, Floats]]):
    """Each step has a seed of its own, so a resumed run sees what an unbroken one would."""

    lesson: Lesson
    seed: int
    rank: int

    def __getitem__(self, step: int) -> tuple[Floats, Floats]:
        return self.lesson.batch(np.random.default_rng([2, self.seed, self.rank, step]))


def train(stage: Stage, seed: int, run: Path, cluster: Cluster) -> nn.Module:
    """Returns the trained network, on the CPU."""
    steps = stage.schedule.steps
    settings = {"seed": seed, **asdict(stage.schedule)}
    saved = checkpoints.resume(run, stage.name, settings, cluster)
    first, seconds = (saved["step"], saved["seconds"]) if saved else (0, 0.0)

    torch.manual_seed(seed)
    network = stage.network().to(cluster.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network, stage.schedule.rate)
    if saved:
        network.load_state_dict(saved["network"])
    if first == steps:
        return network.cpu().eval()
    if saved:
        optimiser.restore(saved["optimiser"])
    shared = nn.parallel.DistributedDataParallel(network) if cluster.size > 1 else network
    lesson = stage.lesson()
    batches = DataLoader(
        _Batches(lesson, seed, cluster.rank),
        batch_size=None,
        sampler=range(first, steps),
        num_workers=cluster.loaders,
        pin_memory=cluster.device.type == "cuda",
    )

    began = time.monotonic() - seconds
    recent: list[Tensor] = []
    progress = tqdm(batches, stage.name, steps, initial=first, disable=not cluster.leads)
    for done, batch in enumerate(progress, first + 1):
        with cluster.autocast():
            losses = lesson.losses(
                shared, *(part.to(cluster.device, non_blocking=True) for part in batch)
            )
        terms = torch.stack(list(losses.values()))
        optimiser.step(terms.sum(), (done - 1) / steps)
        recent.append(terms.detach())
        if done % CHECKPOINT_STEPS and done < steps:
            continue
        progress.set_postfix(dict(zip(losses, torch.stack(recent).mean(0).tolist(), strict=True)))
        recent.clear()
        if cluster.leads:
            checkpoint = checkpoints.Checkpoint(
                settings=settings,
                real=stage.real,
                step=done,
                seconds=time.monotonic() - began,
                hardware=cluster.describe(),
                network=network.state_dict(),
                optimiser=optimiser.state(),
            )
            checkpoints.save(run, stage.name, checkpoint)
    return network.cpu().eval()
