"""The optical SecuGen Hamster Pro 20: a bare camera, so the host looks for the finger."""

import time
from collections import deque
from contextlib import suppress

import numpy as np

from fpedge_sensors.errors import DamagedImageError, ReaderError
from fpedge_sensors.reader import Info, Pixels, Reader, Signal
from fpedge_sensors.transfer import Transfer
from fpedge_sensors.usb.device import Device
from fpedge_sensors.usb.secugen_frames import FRAME_SHAPE, coverage, develop

START, STOP, ARM, MEMORY, LIGHT, STATUS = 0x01, 0x02, 0x05, 0x08, 0x11, 0x16
REGISTER, SERIAL, EXPOSURE, SENSOR = 0x22, 0x25, 0x40, 0x37
IMAGES, FRAME_READS = 0x82, [65536] * 10 + [2560]
CALIBRATION_AT, CALIBRATION_READS = 0x2000, [4096] * 5 + [2462]
FINGER, EMPTY = 25, 5  # coverage
REST_SECONDS = 0.2

# Registers and their values, in the order that the sensor expects.
SET_UP = """03=02 04=81 05=0a 08=00 09=11 0a=11 10=11 11=23 12=85 13=00 14=27 16=b6 30=01 31=c0
32=08 41=00 42=00 43=06 44=43 45=00 46=00 47=04 48=b3 49=00 4a=20 4b=00 4c=00 4d=00 4e=00 60=0b
61=16 62=32 63=80 71=08 80=f8 81=06 90=aa 91=08 92=10 93=40 94=04 95=01 96=02 97=08 98=10 99=08
9a=03 9b=b0 9c=08 9d=24 9e=30 b7=15 b8=28 b9=04"""
WIDE_WINDOW = "a5=00 a6=00 a7=00 a8=00 41=00 42=fa 43=04 44=4f 45=00 46=28 47=03 48=23"
FINGER_WINDOW = "41=01 42=48 43=03 44=bf 45=00 46=cc 47=02 48=b3"
GAINS = "32=00 30=04 31=5c 32=00 32=24"
FIRST_EXPOSURE, FINGER_EXPOSURE = 1000, 1116


class SecugenReader(Reader):
    def __init__(self, device: Device) -> None:
        self._device, self._lit, self._was_empty = device, False, False
        serial = device.query(SERIAL, 0, 0, 30).decode("utf-16-le", "replace").strip("\0 ")
        self.info = Info("SecuGen Hamster Pro 20", "optical", (500, 500), f"SecuGen {serial}")
        self._set(SET_UP, read_back=True)
        self._set("03=05")
        self._set(WIDE_WINDOW, read_back=True)
        device.command(ARM, 1)
        self._calibration = b""
        for size in CALIBRATION_READS:
            address = CALIBRATION_AT + len(self._calibration)
            self._calibration += device.query(MEMORY, 0, address, size)
        self._expose("32=00", FIRST_EXPOSURE)
        self._grab()
        self._set(FINGER_WINDOW, read_back=True)
        self._expose("32=00", FINGER_EXPOSURE)
        self._expose(GAINS, FINGER_EXPOSURE)
        self._set("32=00")
        self._background = self._frame = self._grab()
        self._empty_frames: deque[Pixels] = deque(maxlen=2)

    def signal(self, signal: Signal) -> None:
        if signal != "place" and self._lit:
            self._lit = False
            self._device.command(LIGHT, 0)

    def close(self) -> None:
        with suppress(ReaderError):
            self.signal("off")
        self._device.close()

    def _take(self, deadline: float) -> bool:
        landing = self._was_empty  # the first frame with a finger may have only its edge
        if self._is_lifted():
            time.sleep(REST_SECONDS)
            return False
        return not landing

    def _fetch(self, transfer: Transfer) -> Pixels:
        frame, self._frame = self._frame, self._background
        return develop(frame, self._calibration)

    def _idle(self) -> Pixels | None:
        """The last empty frame may already show the finger's first contact, so the one before."""
        frames = self._empty_frames
        return develop(frames[0], self._calibration) if len(frames) == frames.maxlen else None

    def _is_lifted(self) -> bool:
        self._set("32=00")
        if not self._lit:
            self._device.command(LIGHT, 1)
            self._lit = True
        self._expose("", FINGER_EXPOSURE)
        self._frame = self._grab()
        self._device.query(STATUS, 0, 0, 4)
        covered = coverage(self._frame, self._background)
        if covered <= EMPTY:  # follow the daylight
            self._background = self._frame
            self._empty_frames.append(self._frame)
        self._was_empty = covered < FINGER
        return self._was_empty

    def _grab(self) -> Pixels:
        self._device.command(ARM, 1)
        self._device.command(START)
        parts = []
        for size in FRAME_READS:
            parts.append(self._device.read(IMAGES, size))
            if len(parts[-1]) < size:
                break
        self._device.command(STOP)
        if list(map(len, parts)) != FRAME_READS:
            raise DamagedImageError("the frame is short")
        pixels = np.frombuffer(b"".join(parts), np.uint8, FRAME_SHAPE[0] * FRAME_SHAPE[1])
        return pixels.reshape(FRAME_SHAPE)

    def _expose(self, registers: str, exposure: int) -> None:
        self._set(registers)
        self._device.command(EXPOSURE, 0, 0, exposure.to_bytes(2, "big") + b"\0\0")

    def _set(self, registers: str, read_back: bool = False) -> None:
        for setting in registers.split():
            register, value = bytes.fromhex(setting.replace("=", ""))
            self._device.command(REGISTER, SENSOR, register, bytes([value]))
            if read_back:
                self._device.query(REGISTER, SENSOR, register, 1)
