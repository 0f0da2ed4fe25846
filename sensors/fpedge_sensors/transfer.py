"""An image on its way from a reader, top row first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
type Progress = Callable[[float], None]

ROW_STEP = 12  # the top of an image is offered each time that it has grown by so many rows


class Layout(NamedTuple):
    """How an image lies in a stream of bytes. At 4 bits, a byte's left pixel is its high half."""

    width: int
    height: int
    bits: int

    @property
    def length(self) -> int:
        return self.width * self.height * self.bits // 8

    def unpack(self, data: bytes | bytearray, rows: int | None = None) -> Pixels:
        """The whole image, or its first `rows`."""
        wanted = self._replace(height=rows or self.height)
        levels = np.frombuffer(bytes(data[: wanted.length]), np.uint8).reshape(-1, 1)
        if self.bits == 4:
            levels = np.hstack([levels >> 4, levels & 15]) * np.uint8(17)
        return levels.reshape(-1, self.width)


class Transfer:
    """What a driver tells of an image as it arrives. Call it with the share that has come."""

    def __init__(
        self,
        progress: Progress = lambda _: None,
        offer: Callable[[Pixels, float], None] | None = None,
    ) -> None:
        self._progress, self._offer, self._rows = progress, offer, 0

    def __call__(self, share: float) -> None:
        self._progress(share)

    def arrived(self, data: bytearray, layout: Layout) -> None:
        """All of the image so far, for a driver that gets its rows in order."""
        self(min(len(data) / layout.length, 1))
        rows = len(data) * layout.height // layout.length // ROW_STEP * ROW_STEP
        if self._offer and self._rows < rows < layout.height:
            self._rows = rows
            self._offer(layout.unpack(data, rows), rows / layout.height)

    def damaged(self) -> None:
        """No more of this image is offered until it is whole."""
        self._offer = None
