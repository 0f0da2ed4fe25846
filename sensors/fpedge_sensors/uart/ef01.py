"""The EF01 family: the optical R307 and AS608, and the capacitive R503."""

import hashlib
import struct
import time
from contextlib import suppress

from fpedge_sensors.errors import (
    DamagedImageError,
    ReaderError,
    RefusedImageError,
    garbling_module,
    swapped_module,
    unknown_size,
)
from fpedge_sensors.reader import Info, Reader, Signal
from fpedge_sensors.transfer import Layout, Pixels, Transfer
from fpedge_sensors.uart.ef01_link import OPTIONAL_SECONDS, Ef01Link, refusal
from fpedge_sensors.uart.ef01_packets import FACTORY, Code, Op
from fpedge_sensors.uart.wake import Wake

VERDICT_SECONDS = 1.0
PRODUCT = struct.Struct(">16s4s8s2s8sHH")  # model, batch, serial, hardware, sensor, width, height
OPTICAL, ROUND = (256, 288), (192, 192)
# Mode, speed, colour, count. Every R503 has red (1), blue (2) and purple (3).
RING: dict[Signal, tuple[int, ...]] = {
    "place": (1, 100, 2, 0),
    "lift": (3, 0, 3, 0),
    "accepted": (2, 60, 2, 2),
    "refused": (2, 30, 1, 3),
    "off": (4, 0, 2, 0),
}


class Ef01Reader(Reader):
    def __init__(self, link: Ef01Link, wake: Wake, size: tuple[int, int] | None) -> None:
        self.link, self.wake = link, wake
        page = self._read_product()
        self._product = page or b""
        # The dialect that names its firmware has a product page too, so this one's was lost.
        self._certain = page is not None or not _accepts(link, Op.FIRMWARE)
        stated = PRODUCT.unpack(self._product)[5:] if self._product else (0, 0)
        self._size = size or (stated if 32 <= min(stated) <= max(stated) <= 512 else None)
        self._has_ring: bool | None = True if self._product else None  # None until it is tried
        self._shown, self._wanted = "off", "off"
        self._flashing_until = 0.0
        self.describe()

    def describe(self) -> None:
        """Bring `info` up to date. A module with no product page is known by its image's size."""
        model, _, serial, *_ = PRODUCT.unpack(self._product.ljust(PRODUCT.size, b"\0"))
        name = model.strip(b"\0 ").decode("ascii", "replace") or "EF01 module"
        secret = self.link.password.to_bytes(4, "big") if self.link.password != FACTORY[1] else b""
        marks = serial.strip(b"\0") + secret
        identity = f"{name} {hashlib.sha256(marks).hexdigest()[:12] if marks else '(no serial)'}"
        details: dict[str, str | int] = {"port": self.link.line.name, "baud": self.link.baud}
        if self._product or self._size == ROUND:
            self.info = Info(name, "capacitive", (508, 508), identity, details, self._certain)
        else:
            self.info = Info(name, "optical", (500, 500), identity, details, self._certain)

    def signal(self, signal: Signal) -> None:
        self._wanted = signal
        if signal == "place" and time.monotonic() < self._flashing_until:
            return  # `_take` shows it once the verdict has been seen
        if signal in ("accepted", "refused"):
            self._flashing_until = time.monotonic() + VERDICT_SECONDS
        if self._has_ring is not False:
            lit = _accepts(self.link, Op.RING, bytes(RING[signal]))
            self._has_ring = lit or bool(self._has_ring)
            self._shown = signal

    def close(self) -> None:
        with suppress(ReaderError):
            if self._shown in ("place", "lift"):  # a verdict's flashes end by themselves
                self.signal("off")
        self.wake.close()
        self.link.line.close()

    def _take(self, deadline: float) -> bool:
        if self._wanted == "place" != self._shown:
            self.signal("place")
        if self._look() != Code.OK:
            self.wake.rest(deadline)
            return False
        self.signal("lift")
        self.link.require_password()
        if self._product and (page := self._read_product()) != self._product:
            raise (garbling_module if page is None else swapped_module)(self.link.line.name)
        return True

    def _fetch(self, transfer: Transfer) -> Pixels:
        # The module keeps the picture, so a second try needs no second touch.
        with suppress(DamagedImageError, RefusedImageError):
            return self._upload(transfer)
        transfer.damaged()
        self.link.faults += 1
        return self._upload(transfer)

    def _upload(self, transfer: Transfer) -> Pixels:
        sizes = [self._size] if self._size else [OPTICAL, ROUND]
        layouts = [Layout(width, height, 4) for width, height in sizes]
        data = self.link.upload(layouts[0], transfer)
        for layout in layouts:
            if layout.length == len(data):
                self._size = layout.width, layout.height
                self.describe()
                return layout.unpack(data)
        raise unknown_size(len(data))

    def _is_lifted(self) -> bool:
        return self._look() == Code.NO_FINGER

    def _look(self) -> int:
        """Clones give undocumented codes for a poor touch; only a fault is an error."""
        code = self.link.ask(Op.TAKE_IMAGE)[0]
        if code in (Code.SENSOR_FAULT, Code.HARDWARE_FAULT):
            raise refusal(Op.TAKE_IMAGE, code)
        return code

    def _read_product(self) -> bytes | None:
        """Empty if the module has no such page; None if it does not say."""
        page = self.link.ask_optional(Op.PRODUCT, PRODUCT.size)
        return page and page[: PRODUCT.size]


def _accepts(link: Ef01Link, op: Op, arguments: bytes = b"") -> bool:
    answer = link.ask_once(op, arguments, OPTIONAL_SECONDS)
    return bool(answer and answer[0] == Code.OK)
