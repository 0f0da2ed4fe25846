"""The frames of a UPEK TouchChip coprocessor."""

import binascii
from typing import NamedTuple

START = b"Ciao"
OVERHEAD = 9


class Frame(NamedTuple):
    kind: int
    sequence: int
    payload: bytes

    def to_bytes(self) -> bytes:
        size = self.sequence << 12 | len(self.payload)
        body = bytes([self.kind]) + size.to_bytes(2, "big") + self.payload
        return START + body + binascii.crc_hqx(body, 0).to_bytes(2, "little")


def frame_size(start: bytes) -> int:
    return OVERHEAD + (int.from_bytes(start[5:7], "big") & 0xFFF)


def parse(data: bytes) -> Frame | None:
    """None unless `data` starts with a whole, correct frame. Short ones come padded."""
    size = frame_size(data)
    if len(data) < size:
        return None
    frame = Frame(data[4], data[5] >> 4, data[7 : size - 2])
    return frame if frame.to_bytes() == data[:size] else None
