"""The optical GT-511C3, GT-521F32 and GT-521F52."""

from contextlib import suppress

import numpy as np

from fpedge_sensors.errors import DamagedImageError, ReaderError, swapped_module
from fpedge_sensors.reader import ATTEMPTS, Info, Pixels, Progress, Reader, Signal
from fpedge_sensors.uart.gt_link import GtLink
from fpedge_sensors.uart.gt_packets import BAUDS, COLUMNS, ROWS, Op, Packet
from fpedge_sensors.uart.wake import Wake

MODEL = "GT-511C3 or GT-521F"
BEST_QUALITY = 1


class GtReader(Reader):
    def __init__(self, link: GtLink, wake: Wake, baud: int | None = None) -> None:
        self.link, self.wake, self._lit = link, wake, False
        # At its power-on rate an image takes 54 seconds. The change lasts until the next one.
        if link.baud != (baud or BAUDS[-1]):
            link.switch_baud(baud or BAUDS[-1])
        self._about = self._read_about()
        serial = self._about[8:].hex() if any(self._about[8:]) else "(no serial)"
        firmware = self._about[3::-1].hex()
        details: dict[str, str | int] = {"port": link.line.name, "baud": link.baud}
        details["firmware"] = firmware
        self.info = Info(MODEL, "optical", (450, 450), f"GT {serial}", details)

    def signal(self, signal: Signal) -> None:
        """Its only light is the one that it needs to see by."""
        self._light(signal == "place")

    def close(self) -> None:
        with suppress(ReaderError):
            self._light(False)
        self.wake.close()
        self.link.line.close()

    def _take(self, deadline: float) -> bool:
        if self._is_lifted():
            self.wake.rest(deadline)
            return False
        # Asked now, because any command between taking and uploading can spoil the picture.
        if self._read_about() != self._about:
            raise swapped_module(self.link.line.name)
        return self.link.ask(Op.TAKE_IMAGE, BEST_QUALITY).op == Op.ACK

    def _fetch(self, progress: Progress) -> Pixels:
        faults = self.link.faults
        answer = self.link.ask(Op.UPLOAD_IMAGE)
        if answer.op != Op.ACK:
            raise DamagedImageError(f"the module would not send it (code {answer.parameter:04X})")
        data = self.link.data(ROWS * COLUMNS, progress)
        if data is None or self.link.faults != faults:
            raise DamagedImageError("it stopped short, or its checksum is wrong")
        return np.frombuffer(data, np.uint8).reshape(ROWS, COLUMNS)

    def _is_lifted(self) -> bool:
        self._light(True)
        return self.link.ask(Op.IS_PRESSED) != Packet(Op.ACK, 0)

    def _light(self, on: bool) -> None:
        if on != self._lit or self.link.restarted:
            self._lit, self.link.restarted = False, False
            self.link.ask(Op.LIGHT, on)
            self._lit = on

    def _read_about(self) -> bytes:
        """Firmware version (4 bytes), a size (4) and the serial number (16)."""
        for _ in range(ATTEMPTS):
            if self.link.ask(Op.OPEN, 1).op == Op.ACK and (about := self.link.data(24)):
                return about
        raise ReaderError(f"{self.link.line.name} garbles its answers. Check the wires.")
