"""Run the minutiae network over the part of an image that shows anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.recognition.contract import CELL, SIZE_STEP
from fpedge.recognition.contrast import normalise

Network = Callable[[Floats], Sequence[Floats]]

# A block shows nothing if its mean detail is under this share of the busiest block's,
FLAT_SHARE, FLAT_LEVELS = 0.25, (0.3, 1.5)  # but within these grey levels
NO_RIDGES = 0.04  # energy
LEAST_STRENGTH = 0.2  # of the print's boldest ridges


@dataclass(frozen=True)
class Maps:
    """What the network sees, one value for each cell of 4 x 4 pixels."""

    image: Grey  # that they were read from
    heat: Floats  # sums, round a peak, to the chance that a minutia is there
    heading: Floats  # two maps: the cosine and sine of that minutia's direction
    mask: Flags  # where the finger is
    ridges: Floats  # cleaned, -1 (light) to 1 (dark); finer: one value for each 2 x 2 pixels
    energy: Floats  # their mean square: near 0.5 where the network has no doubt

    @cached_property
    def slopes(self) -> Floats:
        """The mean square of the ridge field's steps between neighbouring samples."""
        ridges, squares = self.ridges, np.zeros_like(self.ridges)
        np.square(ridges[1:] - ridges[:-1], out=squares[1:])
        squares[:, 1:] += np.square(cv2.subtract(ridges[:, 1:], ridges[:, :-1]))
        return to_cells(squares)

    @cached_property
    def gradients(self) -> Floats:
        """The ridge field's structure tensor, for each 2 x 2 cells: xx - yy, 2 xy and xx + yy."""
        dx, dy = (cv2.Scharr(self.ridges, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
        xx, yy, xy = (to_cells(to_cells(product)) for product in (dx * dx, dy * dy, dx * dy))
        return cv2.merge([xx - yy, 2 * xy, xx + yy])

    @cached_property
    def strength(self) -> Floats:
        """The ridges' contrast in the image: about half their amplitude, in grey levels."""
        grey = to_cells(self.image)
        darkness = cv2.subtract(cv2.blur(grey, (7, 7)), grey, dtype=cv2.CV_32F)
        return np.abs(cv2.blur(to_cells(darkness * self.ridges), (7, 7)))

    @cached_property
    def bold(self) -> Flags:
        """Where ridges are not far fainter than the print's boldest.

        What earlier touches left beside a finger is the same in every image: it would match itself.
        """
        on_print = self.strength[self.mask]
        rank = on_print.size * 9 // 10
        boldest = np.partition(on_print, rank)[rank] if on_print.size else 0
        return self.strength >= LEAST_STRENGTH * boldest


def to_cells(half_size: Floats) -> Floats:
    return cv2.resize(half_size, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def at_minutiae(cells: Floats, minutiae: Floats) -> Floats:
    column, row = (minutiae[:, :2] // CELL).astype(int).T
    return cells[row, column]


def busy_region(image: Grey) -> tuple[slice, slice] | None:
    """Rows and columns outside which the image is flat; None if all of it is."""
    if min(image.shape) < 2 * SIZE_STEP:
        return None
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    detail = cv2.absdiff(half, cv2.blur(half, (5, 5))).astype(np.float32)
    zoom = 2 / SIZE_STEP
    blocks = cv2.resize(detail, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    # Opening drops specks of dust and the thin line of a sensor's edge.
    blocks = cv2.morphologyEx(blocks, cv2.MORPH_OPEN, np.ones((3, 3)))
    busy = blocks >= np.clip(FLAT_SHARE * blocks.max(), *FLAT_LEVELS)
    left, top, width, height = cv2.boundingRect(busy.view(np.uint8))
    if not width:
        return None
    return _span(top, height, image.shape[0]), _span(left, width, image.shape[1])


def _span(first_block: int, blocks: int, side: int) -> slice:
    margin = SIZE_STEP // 2
    start, stop = first_block * SIZE_STEP - margin, (first_block + blocks) * SIZE_STEP + margin
    return slice(max(start, 0), min(stop, side - side % CELL))


def network_input(image: Grey) -> Floats:
    """1 x 1 x rows x columns, for an image whose sides are multiples of CELL."""
    below, right = (-side % SIZE_STEP for side in image.shape)
    even = normalise(image)
    if below or right:
        even = cv2.copyMakeBorder(even, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return even[None, None]


def read_maps(image: Grey, network: Network) -> Maps:
    rows, columns = (side // CELL for side in image.shape)
    logits, fields = (maps[0, :, :rows, :columns] for maps in network(network_input(image)))
    ridges = np.empty((2 * rows, 2 * columns), np.float32)
    ridges[::2, ::2], ridges[::2, 1::2], ridges[1::2, ::2], ridges[1::2, 1::2] = fields[2:]
    energy = to_cells(ridges * ridges)
    return Maps(
        image=image,
        heat=1 / (1 + np.exp(-logits[0].clip(-30))),
        heading=fields[:2],
        # The network takes a wide, flat border for a finger's blown-out middle.
        mask=(logits[1] > 0) & (cv2.blur(energy, (9, 9)) > NO_RIDGES),
        ridges=ridges,
        energy=energy,
    )
