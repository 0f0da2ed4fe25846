"""The protocol of the GT-511C3 and GT-521F: bytes in, packets out."""

import struct
from enum import IntEnum
from typing import NamedTuple

import numpy as np

START, DATA_START = b"\x55\xaa\x01\x00", b"\x5a\xa5\x01\x00"
BODY = struct.Struct("<4sIH")
PACKET_BYTES = BODY.size + 2
BAUDS = (9600, 19200, 38400, 57600, 115200)
SIZES = (202, 258), (216, 240)  # width and height; the second is the GT-511C1R's
NOT_PRESSED, ALREADY_EMPTY, UNSUPPORTED = 0x1012, 0x100A, 0x100E


class Op(IntEnum):
    """All that we ever send. 05, 80 and 81, which start an upgrade, are absent on purpose."""

    OPEN = 0x01
    SET_BAUD = 0x04
    LIGHT = 0x12
    COUNT_TEMPLATES = 0x20
    IS_PRESSED = 0x26
    ACK = 0x30
    NACK = 0x31
    ERASE_TEMPLATES = 0x41
    TAKE_IMAGE = 0x60
    UPLOAD_IMAGE = 0x62


class Packet(NamedTuple):
    op: int
    parameter: int = 0

    def to_bytes(self) -> bytes:
        return _summed(BODY.pack(START, self.parameter, self.op))


def take_packet(pending: bytearray) -> Packet | None:
    """Remove the first correct packet from `pending`, with whatever came before it."""
    while len(pending) >= PACKET_BYTES:
        _, parameter, op = BODY.unpack_from(pending)
        if (packet := Packet(op, parameter)).to_bytes() == pending[:PACKET_BYTES]:
            del pending[:PACKET_BYTES]
            return packet
        del pending[0]
    return None


def wrap_data(data: bytes) -> bytes:
    return _summed(DATA_START + data)


def unwrap_data(packet: bytes) -> bytes | None:
    """A data packet has no length field: the command says how long it is."""
    data = packet[len(DATA_START) : -2]
    return data if wrap_data(data) == packet else None


def _summed(body: bytes) -> bytes:
    return body + (int(np.frombuffer(body, np.uint8).sum(dtype=np.uint32)) & 0xFFFF).to_bytes(
        2, "little"
    )
