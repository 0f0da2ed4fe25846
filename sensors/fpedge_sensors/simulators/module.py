"""What every simulated module has: a wire, a person who touches it, and faults."""

import fcntl
import os
import select
import time
import tty
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import ClassVar, Literal, Self

import cv2
import numpy as np
from serial.serialposix import TCGETS2

from fpedge_sensors.reader import Pixels

LINGER = 0.2  # seconds

Spoiler = Callable[[bytes], bytes]


@dataclass
class Faults:
    """Each may be changed while the module runs."""

    silent: bool = False
    answers: list[Spoiler] = field(default_factory=list)  # each spoils one answer, in turn
    images: list[Spoiler] = field(default_factory=list)  # and one image transfer
    chatter: bytes = b""  # sent before every answer, as a console would
    split: bool = False  # bytes arrive a few at a time
    unplug_in_image: bool = False
    stuck_finger: bool = False  # as daylight on an optical sensor
    baud_change: Literal["now", "on restart", "never"] = "now"
    refused: dict[int, int | None] = field(default_factory=dict)  # op: its error, or no answer


@dataclass
class Module(ABC):
    SIZE: ClassVar[tuple[int, int]]  # width and height
    DPI: ClassVar[int]

    touches: Iterator[Pixels | None]  # None while nobody is there
    baud: int = 57600
    timed: bool = False  # send no faster than the line would
    serial: bytes = b"00000001"
    templates: int = 0  # left inside it by other software
    faults: Faults = field(default_factory=Faults)
    heard: list[int] = field(default_factory=list)  # every command's op
    lights: list[int] = field(default_factory=list)  # every light command's mode

    def __post_init__(self) -> None:
        self._wire, self._socket = os.openpty()
        tty.setraw(self._socket)
        os.set_blocking(self._wire, False)
        self.port = os.ttyname(self._socket)
        self._stopped, self._thread = Event(), Thread(target=self._serve, daemon=True)
        self._finger: Pixels | None = None
        self._leaves_at = 0.0
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def restart(self) -> None:
        """Switch it off and on."""

    @abstractmethod
    def _hear(self, data: bytes) -> None: ...

    def send(self, data: bytes) -> None:
        step = 7 if self.faults.split else 64 if self.timed else 4096
        began, sent = time.monotonic(), 0
        while sent < len(data) and not self._stopped.is_set():
            if self.timed:
                due = began + 10 * min(sent + step, len(data)) / self.baud
                time.sleep(max(due - time.monotonic(), 0))
            if select.select([], [self._wire], [], 0.05)[1]:
                with suppress(BlockingIOError):
                    sent += os.write(self._wire, data[sent : sent + step])

    def _answer(self, data: bytes) -> None:
        spoiled = self.faults.answers.pop(0)(data) if self.faults.answers else data
        self.send(self.faults.chatter + spoiled)

    def _send_image(self, data: bytes) -> None:
        if self.faults.unplug_in_image:
            self.send(data[: len(data) // 2])
            self._stopped.set()
        self.send(self.faults.images.pop(0)(data) if self.faults.images else data)

    def _look(self) -> Pixels | None:
        """Each finger stays for two looks, if they are quick; then the sensor is empty for one."""
        lingers, self._leaves_at = time.monotonic() < self._leaves_at, 0
        if lingers or (self.faults.stuck_finger and self._finger is not None):
            return self._finger
        if self._finger is not None:
            self._finger = None
        elif (touch := next(self.touches, None)) is not None:
            self._finger, self._leaves_at = self._window(touch), time.monotonic() + LINGER
        return self._finger

    def _window(self, image: Pixels) -> Pixels:
        """The middle of a print, as this sensor's window would show it."""
        zoom = self.DPI / 500
        corner = np.rint((np.array(self.SIZE) - zoom * np.array(image.shape[::-1])) / 2)
        move = np.column_stack([zoom * np.eye(2), corner])
        seen = cv2.warpAffine(image, move, self.SIZE, flags=cv2.INTER_CUBIC, borderValue=(255,))
        return np.asarray(seen, np.uint8)

    def _serve(self) -> None:
        while not self._stopped.is_set():
            if select.select([self._wire], [], [], 0.05)[0]:
                data = os.read(self._wire, 4096)
                if self._host_baud() == self.baud and not self.faults.silent:
                    self._hear(data)
        os.close(self._wire)
        os.close(self._socket)

    def _host_baud(self) -> int:
        """The last field of Linux's termios2, which holds unusual rates too."""
        return int(np.frombuffer(fcntl.ioctl(self._socket, TCGETS2, bytes(44)), np.uint32)[-1])
