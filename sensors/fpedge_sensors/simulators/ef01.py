"""Simulated EF01 modules."""

import struct
from dataclasses import dataclass

from fpedge_sensors.reader import Pixels
from fpedge_sensors.simulators.module import Module
from fpedge_sensors.uart.ef01_packets import (
    BAUD_REGISTER,
    FACTORY,
    PACKET_SIZE_REGISTER,
    PACKET_SIZES,
    Code,
    Kind,
    Op,
    Packet,
    Parser,
)


@dataclass
class R307(Module):
    SIZE, DPI, BITS = (256, 288), 500, 4

    address: int = FACTORY[0]
    password: int = FACTORY[1]
    packet_size: int = 128

    def __post_init__(self) -> None:
        self._parser, self._stored_baud = Parser(), self.baud
        self._picture: Pixels | None = None
        self._verified = False
        super().__post_init__()

    def restart(self) -> None:
        self.baud, self._picture, self._verified = self._stored_baud, None, False
        self.send(b"\x00\x55")

    def _hear(self, data: bytes) -> None:
        for address, kind, payload in self._parser.feed(data):
            if (address, kind) != (self.address, Kind.COMMAND):
                continue
            op = payload[0]
            self.heard.append(op)
            if op in self.faults.refused:
                if (code := self.faults.refused[op]) is not None:
                    self._reply(code)
            elif self.password != FACTORY[1] and not self._verified and op != Op.VERIFY_PASSWORD:
                self._reply(Code.PASSWORD_FIRST)
            else:
                self._obey(op, payload[1:])
                if op in (Op.SET_REGISTER, Op.SET_PASSWORD, Op.SET_ADDRESS, Op.ERASE_TEMPLATES):
                    self._write_flash()

    def _obey(self, op: int, arguments: bytes) -> None:
        number = int.from_bytes(arguments, "big")
        match op:
            case Op.VERIFY_PASSWORD:
                self._verified = number == self.password
                self._reply(Code.OK if self._verified else Code.WRONG_PASSWORD)
            case Op.TAKE_IMAGE:
                self._picture = self._look()  # an empty look spoils the last picture
                self._reply(Code.NO_FINGER if self._picture is None else Code.OK)
            case Op.UPLOAD_IMAGE:
                self._upload()
            case Op.READ_SETTINGS:
                size, rate = PACKET_SIZES.index(self.packet_size), self._stored_baud // 9600
                self._reply(Code.OK, struct.pack(">4HI2H", 4, 0, 200, 3, self.address, size, rate))
            case Op.SET_REGISTER:
                self._set_register(*arguments)
            case Op.SET_PASSWORD:
                self.password = number
                self._reply(Code.OK)
            case Op.SET_ADDRESS:
                self.address = number
                self._reply(Code.OK)
            case Op.ERASE_TEMPLATES:
                self.templates = 0
                self._reply(Code.OK)
            case Op.COUNT_TEMPLATES:
                self._reply(Code.OK, self.templates.to_bytes(2, "big"))
            case _:
                self._reply(Code.BAD_PACKET)

    def _set_register(self, register: int, value: int) -> None:
        self._reply(Code.OK)
        if register == PACKET_SIZE_REGISTER:
            self.packet_size = PACKET_SIZES[value]
        if register == BAUD_REGISTER and self.faults.baud_change != "never":
            self._stored_baud = 9600 * value
            if self.faults.baud_change == "now":
                self.baud = self._stored_baud

    def _upload(self) -> None:
        if self._picture is None:
            self._reply(Code.UPLOAD_FAILED)
            return
        self._reply(Code.OK)
        data = (self._picture[:, ::2] & 0xF0 | self._picture[:, 1::2] >> 4).tobytes()
        parts = [data[n : n + self.packet_size] for n in range(0, len(data), self.packet_size)]
        kinds = [Kind.DATA] * (len(parts) - 1) + [Kind.LAST_DATA]
        packets = (Packet(self.address, *part) for part in zip(kinds, parts, strict=True))
        self._send_image(b"".join(packet.to_bytes() for packet in packets))

    def _reply(self, code: int, results: bytes = b"") -> None:
        self._answer(Packet(self.address, Kind.ANSWER, bytes([code]) + results).to_bytes())


@dataclass
class R503(R307):
    SIZE, DPI = (192, 192), 508

    def _obey(self, op: int, arguments: bytes) -> None:
        match op:
            case Op.PRODUCT:
                names = b"R503", b"0001", self.serial, b"\1\1", b"GR192RGB"
                size = self.size or self.SIZE
                self._reply(Code.OK, struct.pack(">16s4s8s2s8s4H", *names, *size, 1536, 200))
            case Op.FIRMWARE:
                self._reply(Code.OK, b"simulated".ljust(32, b"\0"))
            case Op.RING:
                self.lights.append(arguments[0])
                self._reply(Code.OK)
            case _:
                super()._obey(op, arguments)
