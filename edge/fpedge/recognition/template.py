"""What is kept of one impression, and its byte format (see docs/formats.md)."""

import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.imaging.resolution import LONGEST_SIDE_INCHES, WORKING_DPI, Resolution, is_plausible
from fpedge.recognition.columns import CONFIDENCE_STEP, DIRECTION_STEP, MINUTIA, PLACE_STEP, Columns
from fpedge.recognition.contract import MOST_MINUTIAE

MAGIC, VERSION = b"FPET", 1
HEADER = struct.Struct("<4sB8sddB")  # magic, version, generation, dpi across and down, count
CHECKSUM = struct.Struct("<I")


@dataclass(frozen=True)
class Template:
    """Minutiae and their descriptors. Immutable; equal when their bytes are."""

    generation: str  # of the networks that made it
    resolution: Resolution  # of the image that it came from
    packed: bytes = field(repr=False)  # one MINUTIA after another

    @classmethod
    def of(
        cls, generation: str, resolution: Resolution, minutiae: Floats, bits: Integers
    ) -> "Template":
        """From minutiae at 500 dpi, and a row of descriptor bits for each."""
        rows = np.empty(len(minutiae), MINUTIA)
        rows["place"] = np.rint(minutiae[:, :2] / PLACE_STEP)
        rows["direction"] = np.rint(minutiae[:, 2] / DIRECTION_STEP) % 256
        rows["confidence"] = np.rint(minutiae[:, 3] / CONFIDENCE_STEP)
        rows["descriptor"] = np.packbits(bits, axis=1)
        return cls(generation, resolution, rows.tobytes())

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
        body = HEADER.pack(MAGIC, VERSION, generation, *self.resolution, len(self.rows))
        body += self.packed
        return body + CHECKSUM.pack(zlib.crc32(body))

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> "Template":
        if not isinstance(data, bytes | bytearray | memoryview):
            raise _malformed(f"a {type(data).__name__} was given, not bytes")
        data = bytes(data)
        if len(data) < HEADER.size + CHECKSUM.size or not data.startswith(MAGIC):
            raise _malformed("it does not start with a template's header")
        _, version, generation, across, down, count = HEADER.unpack_from(data)
        if version != VERSION:
            raise InputError(
                f"the template has format {version}, and this fpedge reads {VERSION}. "
                "Upgrade fpedge."
            )
        end = HEADER.size + count * MINUTIA.itemsize
        if len(data) != end + CHECKSUM.size:
            raise _malformed(f"it has {len(data)} bytes where {end + CHECKSUM.size} are due")
        if data[end:] != CHECKSUM.pack(zlib.crc32(data[:end])):
            raise _malformed("its checksum is wrong")
        template = cls(generation.hex(), (across, down), data[HEADER.size : end])
        farthest = template.rows["place"].max(initial=0) * PLACE_STEP
        if count > MOST_MINUTIAE or farthest > LONGEST_SIDE_INCHES * WORKING_DPI:
            raise _malformed("it has too many minutiae, or they lie outside any image")
        if not (is_plausible(across) and is_plausible(down)):
            raise _malformed("its resolution is out of range")
        return template


def _malformed(cause: str) -> InputError:
    return InputError(f"not a valid template: {cause}. Pass what Template.to_bytes() returned.")
