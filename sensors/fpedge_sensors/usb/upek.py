"""The capacitive UPEK TouchChip TCS1, behind its coprocessor."""

import struct
from contextlib import suppress

import numpy as np

from fpedge_sensors.errors import DamagedImageError, ReaderError, SilenceError
from fpedge_sensors.reader import ATTEMPTS, Info, Pixels, Reader
from fpedge_sensors.transfer import Transfer
from fpedge_sensors.usb.device import Device
from fpedge_sensors.usb.upek_frames import Frame, frame_size, parse

IN, OUT, PACKET, REST = 0x81, 0x02, 64, 1988
MESSAGE, CONFIGURE, CLOSE, KEEP_ALIVE, STILL_HERE = 0, 4, 7, 8, 9
STATUS, FIRST_PART, MIDDLE_PART, LAST_PART = b"\x28", b"\x2c", b"\x24", b"\x20"
DESCRIBE = bytes.fromhex("28 04 00 00 00 06 04")
GRAB = bytes.fromhex("28 0b 00 00 00 0e 02 fe ff ff ff 02 01 02")
GO_ON, NEXT_PART = bytes.fromhex("28 05 00 00 00 00 30 01"), b"\x30"
STATUS_BYTES, NO_FINGER = 20, 0x01
DPI = 381  # a grab has three quarters of the sensor's 508


class UpekReader(Reader):
    def __init__(self, device: Device) -> None:
        self._device, self._first_part = device, b""
        self._start()
        about = self._exchange(DESCRIBE)
        if len(about) < 47 or about[42] & 0x80:
            raise ReaderError(f"{device.name} is a swipe sensor or unknown. Use an area sensor.")
        width, height = (side * 3 // 4 for side in struct.unpack_from("<2H", about, 43))
        self._shape = height, width
        self.info = Info("UPEK TouchChip", "capacitive", (DPI, DPI), "UPEK (no serial)")

    def close(self) -> None:
        with suppress(ReaderError):
            self._send(Frame(CLOSE, self._sequence, b"\x01"))
            self._receive()
        self._device.close()

    def _take(self, deadline: float) -> bool:
        return self._grab() == "finger"

    def _fetch(self, transfer: Transfer) -> Pixels:
        part, self._first_part, self._grabbing = self._first_part, b"", False
        due, pixels = self._shape[0] * self._shape[1], bytearray(part[11:])
        try:
            while len(pixels) <= due and (part := self._exchange(NEXT_PART))[:1] == MIDDLE_PART:
                pixels += part[1:]
            pixels += part[1:-4]
            if part[:1] != LAST_PART or len(pixels) != due:
                raise DamagedImageError("a part is missing")
        except DamagedImageError:
            self._start()
            raise
        return np.frombuffer(pixels, np.uint8).reshape(self._shape)

    def _is_lifted(self) -> bool:
        """It has no event for this. A resting finger is grabbed at once; else the grab waits."""
        if (seen := self._grab()) == "finger":
            self._fetch(Transfer())
        return seen == "empty"

    def _grab(self) -> str:
        """One step of a grab: "finger", "empty" or "busy"."""
        if not self._grabbing:
            self._send_message(GRAB)
            self._grabbing = True
        try:
            frame = self._receive()
        except DamagedImageError:
            self._start()
            raise
        if frame.kind == KEEP_ALIVE:
            self._send(Frame(STILL_HERE, 0, b""))
            return "empty"
        if frame.payload[:1] == FIRST_PART:
            self._first_part = frame.payload
            return "finger"
        if frame.payload[:1] != STATUS or len(frame.payload) != STATUS_BYTES:
            raise ReaderError(f"{self._device.name} refused to capture. Plug it in again.")
        self._send_message(GO_ON)
        return "empty" if frame.payload[11] == NO_FINGER else "busy"

    def _start(self) -> None:
        self._sequence, self._grabbing = 0, False
        for keep_alive_ms in (70, 700):  # it wants to be opened, closed and opened again
            self._device.command(0x0C, 0x0100, 0x0400, b"\0")
            self._receive()
            self._send(Frame(CONFIGURE, 0, struct.pack("<2H4x2B3x", 1, keep_alive_ms, 1, 1)))
            self._receive()
            if keep_alive_ms == 70:
                self._send(Frame(CLOSE, 0, b"\x01"))
                self._receive()

    def _exchange(self, payload: bytes) -> bytes:
        self._send_message(payload)
        for _ in range(ATTEMPTS):
            if (frame := self._receive()).kind != KEEP_ALIVE:
                break
            self._send(Frame(STILL_HERE, 0, b""))
        return frame.payload

    def _send_message(self, payload: bytes) -> None:
        self._send(Frame(MESSAGE, self._sequence, payload))
        self._sequence = (self._sequence + 1) % 16

    def _send(self, frame: Frame) -> None:
        self._device.write(OUT, frame.to_bytes())

    def _receive(self) -> Frame:
        data = self._read(PACKET)
        if frame_size(data) > PACKET:
            data += self._read(REST)
        if not (frame := parse(data)):
            raise DamagedImageError("a frame's checksum is wrong")
        return frame

    def _read(self, size: int) -> bytes:
        for _ in range(ATTEMPTS):  # it sends empty packets now and then
            if data := self._device.read(IN, size, seconds=1.5):
                return data
        raise SilenceError(f"{self._device.name} has stopped answering. Plug it in again.")
