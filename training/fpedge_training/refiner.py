"""A network that touches up synthetic images until a critic takes them for real ones.

It learns from real prints, so nothing that was trained with it is shipped.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fpedge.arrays import Floats
from fpedge.recognition.contrast import LIMIT
from fpedge_training.blocks import Residual, cells, conv
from fpedge_training.loop import Lesson

WIDTH = 24
FAITHFULNESS = 1.0  # the price of each change, which keeps the minutiae where they are


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.change = nn.Sequential(
            conv(4, WIDTH), Residual(WIDTH), nn.Conv2d(WIDTH, 4, 1), nn.PixelShuffle(2)
        )
        # It judges patches of 46 pixels: texture, not the pattern.
        layers = [nn.Conv2d(n, 2 * WIDTH, 4, 2, 1) for n in (4, 2 * WIDTH, 2 * WIDTH)]
        steps = [step for layer in layers for step in (layer, nn.LeakyReLU(0.2))]
        self.critic = nn.Sequential(*steps, nn.Conv2d(2 * WIDTH, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        return (image + self.change(cells(image, 2))).clamp(-LIMIT, LIMIT)


class RefinerLesson:
    def __init__(self, synthetic: Lesson, real: Sequence[Floats]) -> None:
        """`real` holds normalised images."""
        self._synthetic, self._real = synthetic, real

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        images, _ = self._synthetic.batch(rng)
        return images, np.stack([self._crop(rng, images.shape[-1]) for _ in images])[:, None]

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        assert isinstance(network, Refiner)
        refined, critic = network(inputs), network.critic
        # One optimiser serves both, so each side's loss must leave the other's weights alone.
        frozen = {name: weight.detach() for name, weight in critic.named_parameters()}
        fooled = torch.func.functional_call(critic, frozen, cells(refined, 2)).float()
        real, fake = (critic(cells(one, 2)).float() for one in (answers, refined.detach()))
        return {
            "critic": (real - 1).square().mean() + fake.square().mean(),
            "realism": (fooled - 1).square().mean(),
            "change": FAITHFULNESS * (refined - inputs).abs().mean(),
        }

    def _crop(self, rng: np.random.Generator, side: int) -> Floats:
        image = np.pad(self._real[int(rng.integers(len(self._real)))], side // 8)
        image = np.pad(image, [(0, max(side - length, 0)) for length in image.shape])
        top, left = (rng.integers(length - side + 1) for length in image.shape)
        return np.rot90(image[top : top + side, left : left + side], int(rng.integers(4)))
