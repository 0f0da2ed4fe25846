"""The skin between the minutiae: the ridges' direction, spacing and clarity on a coarse grid.

It does not say where the ridges lie, and it is not the ridge field. See docs/formats.md.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.recognition.columns import FARTHEST_PLACE

MOST_CELLS = 1000
# x and y of the first cell, the step between cells, the ridge period, rows and columns.
HEADER = struct.Struct("<ffffBB")
ANGLES, SPACINGS, CLARITIES = 128, 64, 8  # levels of each, in a cell's 16 bits
SPACING_STEP = 1 / 80  # of the logarithm of the period, about the print's own

_DOUBLED = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES).astype(np.complex64)


@dataclass(frozen=True)
class Texture:
    corner: complex  # the middle of the first cell, as x + iy at 500 dpi
    step: float  # pixels between cells
    period: float  # pixels between ridges, over the whole print
    shape: tuple[int, int]
    packed: bytes = field(repr=False)  # 0 for a cell off the print

    @classmethod
    def of(cls, corner: complex, step: float, fields: Floats) -> Texture | None:
        """From rows x columns x 4, as `fields` gives them. None if no cell is clear."""
        left, top, width, height = cv2.boundingRect((fields[..., 3] > 0.1).view(np.uint8))
        if not width:
            return None
        fields = fields[top : top + height, left : left + width]
        corner += step * complex(left, top)
        if (zoom := math.sqrt(MOST_CELLS / (width * height))) < 1 or max(width, height) > 255:
            zoom = min(zoom, 255 / max(width, height))
            size = max(int(width * zoom), 1), max(int(height * zoom), 1)
            move = np.array([[zoom, 0, 0], [0, zoom, 0]])
            fields, step = cv2.warpAffine(fields, move, size), step / zoom
        across, down, spacing, clarity = cv2.split(fields)
        usual = float(spacing.sum() / (clarity.sum() + 1e-6))
        spacing = (spacing / (clarity + 1e-6) - usual) / SPACING_STEP + (SPACINGS + 1) / 2
        cells = (cv2.phase(across, down) * (ANGLES / 2 / np.pi) + 0.5).astype(np.uint16) % ANGLES
        cells = cells * SPACINGS + spacing.clip(0, SPACINGS - 1).astype(np.uint16)
        levels = (clarity.clip(0, 1) * (CLARITIES - 1) + 0.5).astype(np.uint16)
        cells = (cells * CLARITIES + levels) * (levels > 0)
        header = HEADER.pack(corner.real, corner.imag, step, math.exp(usual), *cells.shape)
        return cls.from_bytes(header + cells.astype("<u2").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Texture:
        """Raises ValueError unless they are a whole texture of a possible print."""
        if len(data) < HEADER.size:
            raise ValueError("its texture is cut short")
        x, y, step, period, rows, columns = HEADER.unpack_from(data)
        if not 0 < rows * columns <= MOST_CELLS or len(data) != HEADER.size + 2 * rows * columns:
            raise ValueError("its texture has the wrong size")
        if not (abs(x) + abs(y) <= 4 * FARTHEST_PLACE and 1 <= step <= 256 and 1 <= period <= 64):
            raise ValueError("its texture lies outside any image")
        return cls(complex(x, y), step, period, (rows, columns), data[HEADER.size :])

    def to_bytes(self) -> bytes:
        corner = self.corner.real, self.corner.imag
        return HEADER.pack(*corner, self.step, self.period, *self.shape) + self.packed

    def where(self, keep: Callable[[Floats], Flags]) -> Texture:
        """With only the cells whose places, as x + iy, pass `keep`."""
        cells = self._cells * keep(self.places.ravel()).reshape(self.shape)
        return replace(self, packed=cells.tobytes())

    def moved(self, shift: complex) -> Texture:
        return self.from_bytes(replace(self, corner=self.corner + shift).to_bytes())

    def scaled(self, factor: float) -> Texture:
        sizes = self.corner * factor, self.step * factor, self.period * factor
        return Texture(*sizes, self.shape, self.packed)

    def sample(self, layers: Floats, places: Floats) -> Floats:
        """Up to four `layers` on this grid, at a 2-D array of places. They are 0 outside it."""
        cells = ((places - self.corner) / self.step).astype(np.complex64, copy=False)
        return cv2.remap(layers, cells[..., None].view(np.float32), None, cv2.INTER_LINEAR)

    @cached_property
    def area(self) -> float:
        """Of the print, in pixels."""
        return np.count_nonzero(self._cells) * self.step**2

    @cached_property
    def places(self) -> Floats:
        rows, columns = self.shape
        grid = np.arange(columns) + 1j * np.arange(rows)[:, None]
        return (self.corner + self.step * grid).astype(np.complex64)

    @cached_property
    def clarity(self) -> Floats:
        """0 off the print, to 1."""
        return self._cells % CLARITIES * np.float32(1 / (CLARITIES - 1))

    @cached_property
    def fields(self) -> Floats:
        """Rows x columns x 4, each times the clarity so that they can be averaged.

        The cosine and sine of twice the angle across the ridges, the period's logarithm, and 1.
        """
        angles, spacings = np.divmod(self._cells // CLARITIES, SPACINGS)
        fields = np.ones((*self.shape, 4), np.float32)
        fields.view(np.complex64)[..., 0] = _DOUBLED[angles]
        fields[..., 2] = (spacings - SPACINGS / 2) * SPACING_STEP + math.log(self.period)
        fields *= self.clarity[..., None]
        return fields

    @cached_property
    def details(self) -> Floats:
        """Rows x columns x 4, which do not change as the finger turns.

        How the angle and the period differ from those around, how the flow bends, and how much
        of the surroundings is on the print.
        """
        fields = self.fields
        around = cv2.GaussianBlur(fields, (0, 0), 12 / self.step, borderType=cv2.BORDER_CONSTANT)
        flow, wide = (one.view(np.complex64)[..., 0] for one in (fields, around))
        share = around[..., 3] + 1e-6
        details = np.empty_like(fields)
        details[..., 0] = (flow * wide.conj()).imag / share
        details[..., 1] = fields[..., 2] - self.clarity * around[..., 2] / share
        details[..., 2] = self.clarity * (1 - np.abs(wide) / share)
        details[..., 3] = share
        return details

    @property
    def _cells(self) -> Integers:
        return np.frombuffer(self.packed, "<u2").reshape(self.shape)
