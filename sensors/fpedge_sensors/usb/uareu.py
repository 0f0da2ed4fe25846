"""The optical DigitalPersona U.are.U 4000B and 4500."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Thread

from fpedge_sensors.errors import ReaderError, SilenceError
from fpedge_sensors.reader import ATTEMPTS, Info, Pixels, Reader
from fpedge_sensors.transfer import Transfer
from fpedge_sensors.usb import uareu_frames
from fpedge_sensors.usb.device import Device

REGISTER_REQUEST = 0x04
STATUS, MODE, KEY_REQUEST, KEY_ANSWER, VERSIONS = 0x07, 0x4E, 0x33, 0x34, 0xF0
AWAIT_FINGER, AWAIT_LIFT, CAPTURE, OFF = 0x10, 0x12, 0x20, 0x70
LOW_POWER = 0x80
EVENTS, IMAGES, FRAME_BYTES = 0x81, 0x82, 111_424
POWERED, FINGER_ON, FINGER_OFF = b"\x56\xaa", b"\x01\x01", b"\x02\x00"
SEED = 0x51EA2124  # any would do: whoever sees the wire can derive the key
# Inferred: 357 x 290 lit pixels, from a sensor whose corrected images are 326 x 357 at 512 dpi.
DPI = (561, 416)
LISTEN_SECONDS = 1.0


class UareuReader(Reader):
    def __init__(self, device: Device) -> None:
        self._device, self._mode, self._listening = device, OFF, True
        serial = device.serial().decode("ascii", "replace") or "(no serial)"
        self._events: queue.SimpleQueue[bytes | ReaderError] = queue.SimpleQueue()
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()
        try:
            self._power_up()
            versions = self._read(VERSIONS, 16)
        except BaseException:
            self._stop_listening()
            raise
        model, firmware = "U.are.U 4000B or 4500", f"{versions[4:6].hex()} {versions[10:12].hex()}"
        self.info = Info(model, "optical", DPI, f"U.are.U {serial}", {"firmware": firmware})

    def close(self) -> None:
        with suppress(ReaderError):
            self._set_mode(OFF)
        self._stop_listening()
        self._device.close()

    def _take(self, deadline: float) -> bool:
        self._set_mode(AWAIT_FINGER)
        if not self._await(FINGER_ON, min(deadline - time.monotonic(), 60)):
            return False
        with ThreadPoolExecutor(1) as pool:
            frame = pool.submit(self._device.read, IMAGES, FRAME_BYTES)
            time.sleep(0.01)  # the read must be waiting before the frame starts
            self._set_mode(CAPTURE)
            self._frame = frame.result()
        return True

    def _fetch(self, transfer: Transfer) -> Pixels:
        frame, self._frame = self._frame, b""
        image = uareu_frames.decode(frame, self._key)
        self._set_mode(AWAIT_LIFT)
        return image

    def _is_lifted(self) -> bool:
        if self._mode == AWAIT_LIFT and self._await(FINGER_OFF, 0):
            self._set_mode(AWAIT_FINGER)
        return self._mode != AWAIT_LIFT

    def _power_up(self) -> None:
        for _ in range(ATTEMPTS):
            status = self._read(STATUS)[0]
            if status & 0x84 == 0x84:  # it has to reboot first
                self._write(STATUS, bytes([status & 0x0F]))
                for _ in range(100):
                    if (status := self._read(STATUS)[0]) & 1:
                        break
                    time.sleep(0.01)
            if not status & LOW_POWER:
                self._write(STATUS, bytes([status | LOW_POWER]))
            for _ in range(100):
                self._write(STATUS, bytes([status & 0x0F]))
                if not self._read(STATUS)[0] & LOW_POWER:
                    break
                time.sleep(0.01)
            if self._await(POWERED, 0.3):
                return
        raise SilenceError(f"{self._device.name} does not power up. Try another USB socket.")

    def _key(self, number: int) -> int:
        self._write(KEY_REQUEST, bytes([number]) + SEED.to_bytes(4, "little"))
        return int.from_bytes(self._read(KEY_ANSWER, 4), "little") ^ SEED

    def _set_mode(self, mode: int) -> None:
        if mode != self._mode:
            self._write(MODE, bytes([mode]))
            self._mode = mode

    def _await(self, wanted: bytes, seconds: float) -> bool:
        until = time.monotonic() + seconds
        with suppress(queue.Empty):
            while (event := self._events.get(timeout=max(until - time.monotonic(), 0))) != wanted:
                if isinstance(event, ReaderError):
                    self._events.put(event)  # for every later wait too
                    raise event
            return True
        return False

    def _listen(self) -> None:
        """The reader loses events unless a read is always waiting."""
        try:
            while self._listening:
                if event := self._device.read(EVENTS, 64, seconds=LISTEN_SECONDS):
                    self._events.put(event[:2])
        except ReaderError as error:
            self._events.put(error)

    def _stop_listening(self) -> None:
        self._listening = False
        self._listener.join(2 * LISTEN_SECONDS)

    def _read(self, register: int, size: int = 1) -> bytes:
        return self._device.query(REGISTER_REQUEST, register, 0, size)

    def _write(self, register: int, data: bytes) -> None:
        self._device.command(REGISTER_REQUEST, register, 0, data)
