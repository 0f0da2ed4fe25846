"""A simulated GT-511C3."""

import math
from dataclasses import dataclass

from fpedge_sensors.reader import Pixels
from fpedge_sensors.simulators.module import Module
from fpedge_sensors.uart import gt_packets as gt
from fpedge_sensors.uart.gt_packets import Op, Packet


@dataclass
class Gt511(Module):
    SIZE, DPI, BITS = gt.SIZES[0], 450, 8

    baud: int = gt.BAUDS[0]

    def __post_init__(self) -> None:
        self._pending, self._lit = bytearray(), False
        self._picture: Pixels | None = None
        super().__post_init__()

    def restart(self) -> None:
        self.baud, self._lit, self._picture = gt.BAUDS[0], False, None

    def _hear(self, data: bytes) -> None:
        self._pending += data
        while command := gt.take_packet(self._pending):
            self.heard.append(command.op)
            picture, self._picture = self._picture, None  # any command spoils it
            if command.op not in self.faults.refused:
                self._obey(*command, picture)
            elif (code := self.faults.refused[command.op]) is not None:
                self._reply(Op.NACK, code)

    def _obey(self, op: int, parameter: int, picture: Pixels | None) -> None:
        match op:
            case Op.OPEN:
                self._reply(Op.ACK)
                if parameter:
                    about = (0x20270104).to_bytes(8, "little") + self.serial.ljust(16, b"\0")
                    self.send(gt.wrap_data(about))
            case Op.SET_BAUD:
                self._reply(Op.ACK)
                self.baud = parameter if self.faults.baud_change == "now" else self.baud
                self._write_flash()
            case Op.LIGHT:
                self._lit = bool(parameter)
                self.lights.append(parameter)
                self._reply(Op.ACK)
            case Op.IS_PRESSED:
                pressed = self._lit and self._look() is not None
                self._reply(Op.ACK, 0 if pressed else gt.NOT_PRESSED)
            case Op.TAKE_IMAGE if self._lit and self._finger is not None:
                self._picture = self._finger
                self._reply(Op.ACK)
            case Op.TAKE_IMAGE:
                self._reply(Op.NACK, gt.NOT_PRESSED)
            case Op.UPLOAD_IMAGE:
                self._reply(Op.ACK)
                blank = bytes(math.prod(self.size or self.SIZE))
                data = blank if picture is None else picture.tobytes()
                self._send_image(gt.wrap_data(data))
            case Op.COUNT_TEMPLATES:
                self._reply(Op.ACK, self.templates)
            case Op.ERASE_TEMPLATES:
                answer = (Op.ACK, 0) if self.templates else (Op.NACK, gt.ALREADY_EMPTY)
                self.templates = 0
                self._reply(*answer)
            case _:
                self._reply(Op.NACK, gt.UNSUPPORTED)

    def _reply(self, op: int, parameter: int = 0) -> None:
        self._answer(Packet(op, parameter).to_bytes())
