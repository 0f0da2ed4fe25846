"""Teach the minutiae network on fresh synthetic crops, never the same one twice."""

import math
from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.arrays import Floats, Grey
from fpedge.recognition.contract import CELL
from fpedge.recognition.contrast import normalise
from fpedge.synthetic import Finger, Impression, empty_scene, take_impression
from fpedge_training.config import MinutiaeConfig
from fpedge_training.squares import dice_loss, draw_squares, offsets, spread

EMPTY_SHARE = 0.08
NEGATIVE_SHARE = 0.3  # light ridges on dark
SCALES = (0.58, 1.03, 1.7)  # least, usual and most, of a 9-pixel ridge period
WANDER = 105
PLACE_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "heat": lambda logits, heat: 30 * F.binary_cross_entropy_with_logits(logits, heat),
    "squares": dice_loss,
}


class MinutiaeLesson:
    def __init__(
        self,
        fingers: list[Finger],
        batch: int,
        own: MinutiaeConfig,
        refiner: nn.Module | None = None,
    ) -> None:
        self._fingers, self._batch, self._shape = fingers, batch, (own.crop, own.crop)
        self._own, self._refiner = own, refiner

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        images, answers = zip(*(self._example(rng) for _ in range(self._batch)), strict=True)
        return np.stack(images)[:, None], np.stack(answers)

    def _example(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if rng.random() < EMPTY_SHARE:
            seen = empty_scene(rng, self._shape)
        else:
            finger = self._fingers[rng.integers(len(self._fingers))]
            seen = take_impression(rng, finger, self._shape, scale=any_scale(rng), wander=WANDER)
        image, sign = any_polarity(rng, seen.image)
        return normalise(image), _answers(seen, sign, self._own.target)

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        if self._refiner:
            with torch.no_grad():
                inputs[::2] = self._refiner(inputs[::2])
        inputs, answers = _mirrored(inputs, answers, self._own.mirrors)
        logits, fields = (output.float() for output in network(inputs))
        places, mask, headings, ridges = torch.tensor_split(answers, [-7, -6, -4], dim=1)
        nearness = torch.linalg.vector_norm(headings, dim=1, keepdim=True)
        wrong_way = (fields[:, :2] * nearness - headings).abs().sum() / (nearness.sum() + 1)
        return {
            "minutiae": PLACE_LOSSES[self._own.target](logits[:, :-1], places),
            "direction": 0.8 * wrong_way,
            "mask": F.binary_cross_entropy_with_logits(logits[:, -1:], mask),
            "ridges": 8 * F.mse_loss(fields[:, 2:], ridges),
        }


def any_scale(rng: np.random.Generator, scales: tuple[float, ...] = SCALES) -> float:
    return float(np.exp(rng.triangular(*np.log(scales))))


def any_polarity(rng: np.random.Generator, image: Grey) -> tuple[Grey, int]:
    return (255 - image, -1) if rng.random() < NEGATIVE_SHARE else (image, 1)


def _answers(seen: Impression, sign: int, target: str) -> Floats:
    """Maps of minutiae, mask, direction (cos and sin, fading with distance) and ridges."""
    rows, columns = (side // CELL for side in seen.image.shape)
    shown = seen.minutiae[seen.visible]
    (dx, dy), direction = offsets(shown, rows, columns), shown[:, 2, None, None]
    heat = spread(dx, dy).sum(axis=0, keepdims=True).clip(max=1)
    places = draw_squares(shown, rows, columns) if target == "squares" else heat
    heading = (np.exp(-(dx**2) / 1.5) * np.exp(-(dy**2) / 1.5) * np.exp(1j * direction)).sum(0)
    mask = cv2.resize(seen.mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    half = sign * cv2.resize(seen.ridges, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
    quarters = [half[down::2, across::2] for down in (0, 1) for across in (0, 1)]
    return np.stack([*places, mask, heading.real, heading.imag, *quarters], dtype=np.float32)


def _mirrored(inputs: Tensor, answers: Tensor, mirrors: int) -> tuple[Tensor, Tensor]:
    """Each crop, turned by half a turn, and both of those transposed: far cheaper than new ones."""
    places = torch.arange(answers.shape[1] - 7).view(math.isqrt(answers.shape[1] - 7), -1)

    def order(pixels: Tensor, rest: list[int]) -> list[int]:
        return [*pixels.flatten().tolist(), *(places.numel() + channel for channel in rest)]

    if mirrors > 1:
        turned = answers.flip(2, 3)[:, order(places.flip(0, 1), [0, 1, 2, 6, 5, 4, 3])]
        turned[:, -6:-4] *= -1
        inputs, answers = torch.cat([inputs, inputs.flip(2, 3)]), torch.cat([answers, turned])
    if mirrors > 2:
        transposed = answers.mT[:, order(places.T, [0, 2, 1, 3, 5, 4, 6])]
        inputs, answers = torch.cat([inputs, inputs.mT]), torch.cat([answers, transposed])
    return inputs, answers
