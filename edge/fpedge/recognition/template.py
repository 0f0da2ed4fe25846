"""What is kept of one impression, and its byte format (see docs/formats.md)."""

import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.errors import InputError
from fpedge.imaging.resolution import WORKING_DPI, Resolution, check_size, is_plausible
from fpedge.recognition.columns import (
    CONFIDENCE_STEP,
    DIRECTION_STEP,
    FARTHEST_PLACE,
    MINUTIA,
    PLACE_STEP,
    Columns,
)
from fpedge.recognition.contract import EMBEDDING_SIZE, MOST_MINUTIAE
from fpedge.recognition.texture import Texture

MAGIC = b"FPET"
PLAIN, TEXTURED = 1, 2  # the format's versions
# Magic, version, generation, dpi across and down, width, height, crowded, count.
HEADER = struct.Struct("<4sB8sddHH?B")
CHECKSUM = struct.Struct("<I")
LARGE = 45_000  # pixels of print


@dataclass(frozen=True)
class Template:
    """Minutiae, descriptors, texture and an embedding. Immutable; equal when their bytes are."""

    generation: str  # of the networks that made it
    resolution: Resolution  # of the image that it came from
    size: tuple[int, int]  # that image's width and height
    crowded: bool = False  # it shows more than one finger
    packed: bytes = field(default=b"", repr=False)  # one MINUTIA after another
    packed_embedding: bytes = field(default=bytes(EMBEDDING_SIZE), repr=False)  # int8
    texture: Texture | None = field(default=None, repr=False)  # none in format 1

    def with_minutiae(self, minutiae: Floats, forks: Flags, bits: Flags) -> Template:
        """From minutiae at 500 dpi, and a row of descriptor bits for each."""
        rows = np.empty(len(minutiae), MINUTIA)
        rows["place"] = np.rint(minutiae[:, :2] / PLACE_STEP)
        rows["direction"] = np.rint(minutiae[:, 2] / DIRECTION_STEP) % 256
        rows["confidence"] = np.rint(minutiae[:, 3] / CONFIDENCE_STEP)
        rows["fork"] = forks
        rows["descriptor"] = np.packbits(bits, axis=1)
        return replace(self, packed=rows.tobytes())

    def with_embedding(self, numbers: Floats) -> Template:
        levels = np.rint(numbers * (127 / (np.abs(numbers).max() + 1e-12)))
        return replace(self, packed_embedding=levels.astype(np.int8).tobytes())

    def where(self, keep: Callable[[Floats], Flags]) -> Template:
        """With only the minutiae and the texture whose places, as x + iy, pass `keep`."""
        texture = self.texture and self.texture.where(keep)
        return replace(self, packed=self.rows[keep(self.poses[0])].tobytes(), texture=texture)

    def scaled(self, factor: float) -> Template:
        """As if the finger were that much larger. Descriptors do not depend on size."""
        minutiae = self.working_minutiae
        minutiae[:, :2] = (minutiae[:, :2] * factor).clip(max=FARTHEST_PLACE)
        texture = self.texture and self.texture.scaled(factor)
        return replace(self, texture=texture).with_minutiae(minutiae, self.rows["fork"], self.bits)

    @property
    def embedding(self) -> Floats:
        """Of length 1, so a dot product is a cosine; all zeros for an empty template."""
        return embeddings([self])[0]

    @property
    def bits(self) -> Flags:
        return np.unpackbits(self.rows["descriptor"], axis=1).view(bool)

    @cached_property
    def poses(self) -> Floats:
        """2 x N: places at 500 dpi as x + iy, and directions as unit numbers."""
        return self.columns.poses[:, 0, : len(self.rows)]

    @property
    def is_large(self) -> bool:
        """Two large prints of a finger share plenty of skin. Two small ones may share none."""
        return bool(self.texture and self.texture.area > LARGE)

    @property
    def period(self) -> float:
        assert self.texture
        return self.texture.period

    @cached_property
    def surroundings(self) -> Floats:
        """2 x N: how the flow bends at each minutia, and how much round it is on the print."""
        assert self.texture
        return self.texture.sample(self.texture.details, self.poses[:1])[0, :, 2:].T

    @property
    def middle(self) -> Floats:
        """x and y of the middle of the print, at 500 dpi."""
        minutiae = self.working_minutiae
        return np.average(minutiae[:, :2], axis=0, weights=minutiae[:, 3])

    @property
    def dpi(self) -> float:
        """The original image's resolution (across, if its pixels were not square)."""
        return self.resolution[0]

    @cached_property
    def rows(self) -> Integers:
        return np.frombuffer(self.packed, MINUTIA)

    @cached_property
    def columns(self) -> Columns:
        return Columns.of([self.packed])

    @property
    def working_minutiae(self) -> Floats:
        """As `minutiae`, with positions at 500 dpi."""
        return np.column_stack(
            [
                self.rows["place"] * PLACE_STEP,
                self.rows["direction"] * DIRECTION_STEP,
                self.rows["confidence"] * CONFIDENCE_STEP,
            ]
        ).astype(np.float32)

    @property
    def minutiae(self) -> Floats:
        """N x 4: x and y in the input's pixels, direction, and confidence from 0 to 1.

        Directions are radians from 0 to 2 pi, from the x axis towards the y axis (downwards).
        """
        minutiae = self.working_minutiae
        zoom = np.array(self.resolution) / WORKING_DPI
        minutiae[:, :2] = (minutiae[:, :2] + 0.5) * zoom - 0.5
        return minutiae

    def to_bytes(self) -> bytes:
        generation = bytes.fromhex(self.generation)
        source = *self.resolution, *self.size, self.crowded
        version, texture = (TEXTURED, self.texture.to_bytes()) if self.texture else (PLAIN, b"")
        body = HEADER.pack(MAGIC, version, generation, *source, len(self.rows))
        body += self.packed + self.packed_embedding + texture
        return body + CHECKSUM.pack(zlib.crc32(body))

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Template:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise _malformed(f"a {type(data).__name__} was given, not bytes")
        data = bytes(data)
        if len(data) < HEADER.size + CHECKSUM.size or not data.startswith(MAGIC):
            raise _malformed("it does not start with a template's header")
        _, version, generation, across, down, *size, crowded, count = HEADER.unpack_from(data)
        if version not in (PLAIN, TEXTURED):
            raise InputError(
                f"the template has format {version}, and this fpedge reads {PLAIN} and {TEXTURED}. "
                "Upgrade fpedge."
            )
        middle = HEADER.size + count * MINUTIA.itemsize
        end = middle + EMBEDDING_SIZE
        body = data[: -CHECKSUM.size]
        if len(body) < end or (version == PLAIN and len(body) > end):
            raise _malformed(f"it has {len(data)} bytes where {end + CHECKSUM.size} are due")
        if data[len(body) :] != CHECKSUM.pack(zlib.crc32(body)):
            raise _malformed("its checksum is wrong")
        try:
            texture = Texture.from_bytes(body[end:]) if version == TEXTURED else None
        except ValueError as error:
            raise _malformed(str(error)) from error
        parts = data[HEADER.size : middle], data[middle:end], texture
        template = cls(generation.hex(), (across, down), (size[0], size[1]), crowded, *parts)
        farthest = template.rows["place"].max(initial=0) * PLACE_STEP
        if count > MOST_MINUTIAE or farthest > FARTHEST_PLACE:
            raise _malformed("it has too many minutiae, or they lie outside any image")
        if not (is_plausible(across) and is_plausible(down) and min(size) > 0):
            raise _malformed("its resolution or size is out of range")
        check_size(*template.size, template.resolution)
        return template


def distances(places: Floats, others: Floats) -> Floats:
    """From each of `places` to the nearest of `others`, all as x + iy."""
    return np.abs(places[:, None] - others).min(axis=1, initial=np.inf)


def generation_of(data: bytes) -> str:
    """Of a template's bytes, without the cost of checking them."""
    return str(HEADER.unpack_from(data)[2].hex())


def packed_minutiae(data: bytes) -> bytes:
    """Likewise, for bytes that the store has authenticated."""
    return data[HEADER.size : HEADER.size + data[HEADER.size - 1] * MINUTIA.itemsize]


def embeddings(templates: Sequence[Template]) -> Floats:
    packed = b"".join(template.packed_embedding for template in templates)
    levels = np.frombuffer(packed, np.int8).reshape(-1, EMBEDDING_SIZE).astype(np.float32)
    return levels / np.sqrt(np.vecdot(levels, levels)).clip(1)[:, None]


def _malformed(cause: str) -> InputError:
    return InputError(f"not a valid template: {cause}. Pass what Template.to_bytes() returned.")
