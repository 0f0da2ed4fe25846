"""Teach the minutiae network on fresh synthetic crops, never the same one twice."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.arrays import Floats, Grey
from fpedge.recognition.contract import CELL
from fpedge.recognition.contrast import normalise
from fpedge.synthetic import Finger, Impression, empty_scene, take_impression

EMPTY_SHARE = 0.08
NEGATIVE_SHARE = 0.3  # light ridges on dark
SCALES = (0.58, 1.03, 1.7)  # least, usual and most, of a 9-pixel ridge period
WANDER = 105


class MinutiaeLesson:
    def __init__(self, fingers: list[Finger], batch: int, crop: int) -> None:
        self._fingers, self._batch, self._shape = fingers, batch, (crop, crop)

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
        return normalise(image), _answers(seen, sign)

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        logits, fields = (output.float() for output in network(inputs))
        heat, mask, headings, ridges = torch.split(answers, [1, 1, 2, 4], dim=1)
        nearness = torch.linalg.vector_norm(headings, dim=1, keepdim=True)
        wrong_way = (fields[:, :2] * nearness - headings).abs().sum() / (nearness.sum() + 1)
        return {
            "minutiae": 30 * F.binary_cross_entropy_with_logits(logits[:, :1], heat),
            "direction": 0.8 * wrong_way,
            "mask": F.binary_cross_entropy_with_logits(logits[:, 1:], mask),
            "ridges": 8 * F.mse_loss(fields[:, 2:], ridges),
        }


def any_scale(rng: np.random.Generator, scales: tuple[float, ...] = SCALES) -> float:
    return float(np.exp(rng.triangular(*np.log(scales))))


def any_polarity(rng: np.random.Generator, image: Grey) -> tuple[Grey, int]:
    return (255 - image, -1) if rng.random() < NEGATIVE_SHARE else (image, 1)


def _answers(seen: Impression, sign: int) -> Floats:
    """Maps of heat, mask, direction (cos and sin, fading with distance) and ridges."""
    rows, columns = (side // CELL for side in seen.image.shape)
    x, y, direction = seen.minutiae[seen.visible].T[..., None, None]
    dx = np.abs((x + 0.5) / CELL - 0.5 - np.arange(columns))
    dy = np.abs((y + 0.5) / CELL - 0.5 - np.arange(rows)[:, None])
    # Each minutia spreads a total of 1 over its four nearest cells, so the heat round a peak
    # sums to the chance of a minutia, and its centroid is the position.
    heat = ((1 - dx).clip(0) * (1 - dy).clip(0)).sum(axis=0).clip(max=1)
    heading = (np.exp(-(dx**2) / 1.5) * np.exp(-(dy**2) / 1.5) * np.exp(1j * direction)).sum(0)
    mask = cv2.resize(seen.mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    half = sign * cv2.resize(seen.ridges, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
    quarters = [half[down::2, across::2] for down in (0, 1) for across in (0, 1)]
    return np.stack([heat, mask, heading.real, heading.imag, *quarters], dtype=np.float32)
