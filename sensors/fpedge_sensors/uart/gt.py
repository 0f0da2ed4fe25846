"""The optical GT-511C3, GT-521F32 and GT-521F52."""

from contextlib import suppress

from fpedge_sensors.errors import (
    DamagedImageError,
    ReaderError,
    RefusedImageError,
    SilenceError,
    garbling_module,
    swapped_module,
    unknown_size,
)
from fpedge_sensors.reader import ATTEMPTS, Info, Reader, Signal
from fpedge_sensors.transfer import Layout, Pixels, Transfer
from fpedge_sensors.uart.gt_link import ANSWER_SECONDS, GtLink
from fpedge_sensors.uart.gt_packets import BAUDS, SIZES, Op, Packet
from fpedge_sensors.uart.wake import Wake

MODEL = "GT-511C3 or GT-521F"
BEST_QUALITY = 1


class GtReader(Reader):
    def __init__(
        self, link: GtLink, wake: Wake, baud: int | None, size: tuple[int, int] | None
    ) -> None:
        self.link, self.wake, self._lit = link, wake, False
        self._layouts = [Layout(*one, 8) for one in ([size] if size else SIZES)]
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

    def _fetch(self, transfer: Transfer) -> Pixels:
        """Rows stay as they are sent, though the maker's own software transposes them."""
        faults, due = self.link.faults, self._layouts[0]
        self._ask_for_image()
        if self.link.faults != faults:  # asking twice spoils the picture
            transfer.damaged()
        data = self.link.data(due.length, lambda so_far: transfer.arrived(so_far, due))
        if data is None or self.link.faults != faults:
            raise DamagedImageError("it stopped short, or its checksum is wrong")
        for layout in self._layouts:
            if layout.length == len(data):
                self._layouts = [layout]
                return layout.unpack(data)
        raise unknown_size(len(data))

    def _ask_for_image(self) -> None:
        port = self.link.line.name
        try:
            answer = self.link.ask(Op.UPLOAD_IMAGE)
        except SilenceError:
            if self.link.greet(ANSWER_SECONDS):
                raise RefusedImageError(port, "it ignores the request") from None
            raise
        if answer.op != Op.ACK:
            raise RefusedImageError(port, f"code {answer.parameter:04X}")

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
            about = self.link.data(24) if self.link.ask(Op.OPEN, 1).op == Op.ACK else None
            if about and len(about) == 24:
                return about
        raise garbling_module(self.link.line.name)
