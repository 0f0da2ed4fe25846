"""A smooth change of coordinates that moves a picture and its minutiae alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from fpedge.arrays import Floats


@dataclass(frozen=True)
class Warp:
    """Output pixel p shows source position `linear @ p + offsets[p]`."""

    linear: Floats  # 2 x 2
    offsets: Floats  # rows x columns x 2

    def sources(self) -> tuple[Floats, Floats]:
        """The source x and y of every output pixel."""
        rows, columns, _ = self.offsets.shape
        x = np.arange(columns, dtype=np.float32)
        y = np.arange(rows, dtype=np.float32)[:, None]
        (xx, xy), (yx, yy) = self.linear.tolist()
        return xx * x + xy * y + self.offsets[..., 0], yx * x + yy * y + self.offsets[..., 1]

    def minutiae(self, minutiae: Floats) -> Floats:
        """Where source minutiae (x, y, direction) appear in the output."""
        if not len(minutiae):
            return minutiae
        place, direction = minutiae[:, :2], minutiae[:, 2]
        reach = 3 * np.column_stack([np.cos(direction), np.sin(direction)])
        centre, tip, tail = self._invert(np.stack([place, place + reach, place - reach]))
        dx, dy = (tip - tail).T
        return np.column_stack([centre, np.arctan2(dy, dx)])

    def _invert(self, sources: Floats) -> Floats:
        # The offsets change slowly, so fixed-point iteration settles in a few rounds.
        inverse = np.linalg.inv(self.linear).T.astype(np.float32)
        found = np.zeros_like(sources)
        for _ in range(12):
            x, y = found[..., 0].copy(), found[..., 1].copy()
            offsets = cv2.remap(self.offsets, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            found = (sources - offsets) @ inverse
        return found


def resample(picture: Floats, x: Floats, y: Floats) -> Floats:
    return cv2.remap(picture, x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
