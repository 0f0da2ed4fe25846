"""Random numbers and random fields for one picture."""

from functools import lru_cache

import cv2
import numpy as np

from fpedge.arrays import Floats


class Sampler:
    """Scalars come back as Python floats, which keep float32 arrays float32."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int]) -> None:
        self.rng = rng
        self.shape = shape

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def normal(self, spread: float) -> float:
        return spread * self.rng.standard_normal()

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def point(self) -> complex:
        """Somewhere in the picture, as x + iy."""
        return complex(self.between(0, self.shape[1]), self.between(0, self.shape[0]))

    def blobs(self, smallest: float, largest: float) -> Floats:
        """Smooth noise of roughly unit spread; one blob width, in pixels, is drawn for it all."""
        width = self.log_between(smallest, largest)
        down, across = (_spline(side, max(2, round(side / width))) for side in self.shape)
        knots = self.rng.standard_normal((down.shape[1], across.shape[1]), dtype=np.float32)
        return down @ knots @ across.T

    def spots(self, smallest: float, largest: float, rarity: float) -> Floats:
        """Scattered patches in 0..1; they cover less as `rarity`, in deviations, grows."""
        return np.clip(2 * (self.blobs(smallest, largest) - rarity), 0, 1)

    def plane(self) -> Floats:
        """Every pixel's position, as x + iy."""
        rows, columns = self.shape
        return np.arange(columns, dtype=np.complex64) + 1j * np.arange(
            rows, dtype=np.float32
        ).reshape(-1, 1)


@lru_cache(maxsize=512)
def _spline(samples: int, knots: int) -> Floats:
    """Cubic enlargement as a matrix, which is quicker to apply than a resize."""
    identity = np.eye(knots, dtype=np.float32)
    return cv2.resize(identity, (knots, samples), interpolation=cv2.INTER_CUBIC)


def blur(image: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)
