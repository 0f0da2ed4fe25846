"""Small classifiers and autoencoders, for the studies. None of them is shipped."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.arrays import Floats, Integers
from fpedge_training.blocks import conv
from fpedge_training.cluster import Cluster
from fpedge_training.config import Schedule
from fpedge_training.loop import Stage, train

WIDTHS = (16, 32, 64, 64)
RATE = 0.003
JITTER = 3  # pixels


class _Block(nn.Module):
    def __init__(self, width: int, rates: tuple[int, ...], shortcut: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(conv(width, width, rate=rate) for rate in rates)
        self._shortcut, self._dense = shortcut, max(rates) > 1

    def forward(self, x: Tensor) -> Tensor:
        """In a dense block, each layer takes the sum of all before it."""
        given = x
        for layer in self.layers:
            x = x + layer(x) if self._dense else layer(x)
        return given + x if self._shortcut and not self._dense else x


BLOCKS: dict[str, Callable[[int], nn.Module]] = {
    "VGG": lambda width: _Block(width, (1, 1), shortcut=False),
    "ResNet": lambda width: _Block(width, (1, 1), shortcut=True),
    "DDC-ResNet": lambda width: _Block(width, (1, 2, 5), shortcut=True),
}


def encoder(block: str) -> nn.Sequential:
    """To a sixteenth of the size. The first size has no block, which would cost the most."""
    steps = list(zip((1, *WIDTHS), WIDTHS, strict=False))
    layers = [conv(*steps[0], size=4, stride=2)]
    for inputs, outputs in steps[1:]:
        layers.append(nn.Sequential(conv(inputs, outputs, 4, 2), BLOCKS[block](outputs)))
    return nn.Sequential(*layers)


def autoencoder(block: str) -> nn.Sequential:
    decoder = nn.Sequential(conv(WIDTHS[-1], 128), nn.Conv2d(128, 256, 1), nn.PixelShuffle(16))
    return nn.Sequential(encoder(block), decoder)


def plain_encoder() -> nn.Sequential:
    steps = zip((1, *WIDTHS), WIDTHS[:3], strict=False)
    return nn.Sequential(*(nn.Sequential(conv(*step), nn.MaxPool2d(2)) for step in steps))


def set_encoder(numbers: int) -> nn.Sequential:
    """For 1 x items x `numbers`, in any order."""
    return nn.Sequential(nn.Conv2d(1, WIDTHS[-1], (1, numbers)), nn.ReLU(), conv(*WIDTHS[-2:], 1))


def classifier(body: nn.Module, classes: int) -> nn.Sequential:
    """Three dense layers on the mean of `body`'s maps."""
    width, dense = WIDTHS[-1], [nn.Linear(WIDTHS[-1], WIDTHS[-1]) for _ in range(2)]
    hidden = [layer for one in dense for layer in (nn.Dropout(0.2), one, nn.LeakyReLU())]
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), *hidden, nn.Linear(width, classes))
    return nn.Sequential(body, head)


class _Lesson:
    """Without labels, it teaches the network to give its input back."""

    def __init__(self, inputs: Floats, labels: Integers | None, batch: int, pictures: bool) -> None:
        self._inputs, self._labels, self._batch, self._pictures = inputs, labels, batch, pictures
        rarity = np.ones(len(inputs)) if labels is None else 1 / np.bincount(labels)[labels]
        self._chances = rarity / rarity.sum()

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        chosen = rng.choice(len(self._inputs), self._batch, p=self._chances)
        inputs = self._inputs[chosen][:, None]
        if self._pictures:
            moved = np.roll(inputs, rng.integers(-JITTER, JITTER + 1, 2).tolist(), (2, 3))
            inputs = np.concatenate([moved[::2, ..., ::-1], moved[1::2]])
            chosen = np.r_[chosen[::2], chosen[1::2]]
        return inputs, inputs if self._labels is None else self._labels[chosen]

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        loss = F.mse_loss if self._labels is None else F.cross_entropy
        return {"error": loss(network(inputs).float(), answers)}


def fitted(
    build: Callable[[], nn.Module],
    inputs: Floats,
    labels: Integers | None,
    *,
    budget: tuple[int, int],
    run: Path,
    cluster: Cluster,
    pictures: bool = True,
) -> nn.Module:
    """`budget` is steps and their batch. Every class is drawn equally often."""
    schedule = Schedule(*budget, RATE)
    stage = Stage("network", schedule, build, lambda: _Lesson(inputs, labels, budget[1], pictures))
    return train(stage, 0, run, cluster)


@torch.no_grad()
def answers_of(network: nn.Module, inputs: Floats) -> Floats:
    parts = torch.from_numpy(inputs)[:, None].split(256)  # type: ignore[no-untyped-call]
    return torch.cat([network(part) for part in parts]).numpy()
