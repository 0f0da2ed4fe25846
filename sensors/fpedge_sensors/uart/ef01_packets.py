"""The EF01 protocol of the R307, AS608 and R503: bytes in, packets out."""

import struct
from enum import IntEnum
from typing import NamedTuple

START = b"\xef\x01"
HEADER = struct.Struct(">2sIBH")  # start, address, kind, length of the payload and the sum
FACTORY = (0xFFFFFFFF, 0)  # address and password
BAUDS = tuple(9600 * n for n in range(1, 13))
PACKET_SIZES = (32, 64, 128, 256)
BAUD_REGISTER, PACKET_SIZE_REGISTER = 4, 6


class Kind(IntEnum):
    COMMAND = 1
    DATA = 2
    ANSWER = 7
    LAST_DATA = 8


class Op(IntEnum):
    """All that we ever send. 1A, which erases the firmware, is absent on purpose."""

    TAKE_IMAGE = 0x01
    UPLOAD_IMAGE = 0x0A
    ERASE_TEMPLATES = 0x0D
    SET_REGISTER = 0x0E
    READ_SETTINGS = 0x0F
    SET_PASSWORD = 0x12
    VERIFY_PASSWORD = 0x13
    SET_ADDRESS = 0x15
    COUNT_TEMPLATES = 0x1D
    RING = 0x35
    FIRMWARE = 0x3A
    PRODUCT = 0x3C


class Code(IntEnum):
    OK = 0x00
    BAD_PACKET = 0x01
    NO_FINGER = 0x02
    UPLOAD_FAILED = 0x0F
    WRONG_PASSWORD = 0x13
    NO_IMAGE = 0x15
    FLASH_ERROR = 0x18
    BAD_VALUE = 0x1B
    PASSWORD_FIRST = 0x21
    SENSOR_FAULT = 0x29
    UNSUPPORTED = 0xFC
    HARDWARE_FAULT = 0xFD


class Packet(NamedTuple):
    address: int
    kind: int
    payload: bytes

    def to_bytes(self) -> bytes:
        body = HEADER.pack(START, self.address, self.kind, len(self.payload) + 2) + self.payload
        return body + (sum(body[6:]) & 0xFFFF).to_bytes(2, "big")


class Parser:
    """Skips whatever is not a whole, correct packet, and counts those bytes."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self.skipped = 0

    def has_scraps(self) -> bool:
        """Whether any byte has come that is not part of a whole packet."""
        return bool(self.skipped or self._pending)

    def feed(self, data: bytes) -> list[Packet]:
        pending, packets = self._pending, []
        pending += data
        while len(pending) >= HEADER.size:
            start, address, kind, length = HEADER.unpack_from(pending)
            end = HEADER.size + length
            if start == START and 2 < length <= max(PACKET_SIZES) + 2:
                if len(pending) < end:
                    break
                packet = Packet(address, kind, bytes(pending[HEADER.size : end - 2]))
                if packet.to_bytes() == pending[:end]:
                    packets.append(packet)
                    del pending[:end]
                    continue
            self.skipped += 1
            del pending[0]
        return packets
