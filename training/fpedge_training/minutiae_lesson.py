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
from fpedge.synthetic.sensor import Sensor
from fpedge_training.config import MinutiaeConfig
from fpedge_training.squares import dice_loss, draw_squares, offsets, spread

EMPTY_SHARE = 0.08
COATED_SHARE = 0.2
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
        self._fingers, self._batch = fingers, batch
        self._own, self._refiner = own, refiner

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        side, target = self._own.crop, self._own.target
        chosen = rng.integers(len(self._fingers), size=self._batch)
        crops = [labelled_crop(rng, self._fingers[number], side, target) for number in chosen]
        images, answers = zip(*crops, strict=True)
        return np.stack(images)[:, None], np.stack(answers)

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        if self._refiner:
            with torch.no_grad():
                inputs[::2] = self._refiner(inputs[::2])
        # Turned and transposed copies are far cheaper than new crops.
        for change in (turned, transposed)[: self._own.mirrors // 2]:
            more_inputs, more_answers = change(inputs, answers)
            inputs, answers = torch.cat([inputs, more_inputs]), torch.cat([answers, more_answers])
        return map_losses(network, inputs, answers, self._own.target)


def labelled_crop(
    rng: np.random.Generator, finger: Finger, side: int, target: str
) -> tuple[Floats, Floats]:
    """The network's input and its answers. A few show no finger."""
    if rng.random() < EMPTY_SHARE:
        seen = empty_scene(rng, (side, side))
    else:
        scale, sensor = any_scale(rng), any_sensor(rng)
        seen = take_impression(rng, finger, (side, side), scale=scale, wander=WANDER, sensor=sensor)
    image, sign = any_polarity(rng, seen.image)
    return normalise(image), _answers(seen, sign, target)


def map_losses(
    network: nn.Module, inputs: Tensor, answers: Tensor, target: str
) -> dict[str, Tensor]:
    logits, fields = (output.float() for output in network(inputs))
    places, mask, headings, ridges = torch.tensor_split(answers, [-7, -6, -4], dim=1)
    nearness = torch.linalg.vector_norm(headings, dim=1, keepdim=True)
    wrong_way = (fields[:, :2] * nearness - headings).abs().sum() / (nearness.sum() + 1)
    return {
        "minutiae": PLACE_LOSSES[target](logits[:, :-1], places),
        "direction": 0.8 * wrong_way,
        "mask": F.binary_cross_entropy_with_logits(logits[:, -1:], mask),
        "ridges": 8 * F.mse_loss(fields[:, 2:], ridges),
    }


def any_scale(rng: np.random.Generator, scales: tuple[float, ...] = SCALES) -> float:
    return float(np.exp(rng.triangular(*np.log(scales))))


def any_sensor(rng: np.random.Generator, coated: float = COATED_SHARE) -> Sensor | None:
    return "coated" if rng.random() < coated else None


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


def turned(inputs: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    """By half a turn."""
    order = _channel_order(_places(answers).flip(0, 1), [0, 1, 2, 6, 5, 4, 3])
    answers = answers.flip(2, 3)[:, order]
    answers[:, -6:-4] *= -1
    return inputs.flip(2, 3), answers


def transposed(inputs: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    return inputs.mT, answers.mT[:, _channel_order(_places(answers).T, [0, 2, 1, 3, 5, 4, 6])]


def _places(answers: Tensor) -> Tensor:
    """The channels that mark minutiae, laid out as the pixels of a cell."""
    count = answers.shape[1] - 7
    return torch.arange(count).view(math.isqrt(count), -1)


def _channel_order(places: Tensor, rest: list[int]) -> list[int]:
    return [*places.flatten().tolist(), *(places.numel() + channel for channel in rest)]
