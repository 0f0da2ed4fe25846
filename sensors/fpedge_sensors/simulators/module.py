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

LINGER, WAKING_TOUCH = 0.2, 0.8  # seconds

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
    lost: dict[int, int] = field(default_factory=dict)  # op: how many of its answers never arrive
    deaf_seconds: float = 0.0  # after each setting, while it writes its flash
    standby: bool = False  # it hears only while it is touched; then it stays awake


@dataclass
class Module(ABC):
    SIZE: ClassVar[tuple[int, int]]  # width and height
    DPI: ClassVar[int]
    BITS: ClassVar[int]

    touches: Iterator[Pixels | None]  # None while nobody is there
    baud: int = 57600
    timed: bool = False  # send no faster than the line would
    serial: bytes = b"00000001"
    templates: int = 0  # left inside it by other software
    faults: Faults = field(default_factory=Faults)
    heard: list[int] = field(default_factory=list)  # every command's op
    lights: list[int] = field(default_factory=list)  # every light command's mode
    size: tuple[int, int] | None = None  # of its images, if not the model's usual
    speed: float = 1.0  # of a timed line, as a multiple of a real one's
    sent_at: list[float] = field(default_factory=list)  # when each image began, by time.monotonic

    def __post_init__(self) -> None:
        self._wire, self._socket = os.openpty()
        tty.setraw(self._socket)
        os.set_blocking(self._wire, False)
        self.port = os.ttyname(self._socket)
        self._stopped, self._thread = Event(), Thread(target=self._serve, daemon=True)
        self._finger: Pixels | None = None
        self._leaves_at = self._deaf_until = 0.0
        self._thread.start()

    @classmethod
    def frame_of(cls, image: Pixels, size: tuple[int, int] | None = None) -> Pixels:
        """The middle of a 500 dpi print, as this sensor would send it."""
        zoom, size, step = cls.DPI / 500, size or cls.SIZE, 256 >> cls.BITS
        corner = np.rint((np.array(size) - zoom * np.array(image.shape[::-1])) / 2)
        move = np.column_stack([zoom * np.eye(2), corner])
        seen = cv2.warpAffine(image, move, size, flags=cv2.INTER_CUBIC, borderValue=(255,))
        return np.asarray(seen // step * (255 // (255 // step)), np.uint8)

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
        step = 7 if self.faults.split else round(64 * self.speed) if self.timed else 4096
        began, sent = time.monotonic(), 0
        while sent < len(data) and not self._stopped.is_set():
            if self.timed:
                due = began + 10 * min(sent + step, len(data)) / (self.baud * self.speed)
                time.sleep(max(due - time.monotonic(), 0))
            if select.select([], [self._wire], [], 0.05)[1]:
                with suppress(BlockingIOError):
                    sent += os.write(self._wire, data[sent : sent + step])

    def _answer(self, data: bytes) -> None:
        if self.faults.lost.get(self.heard[-1]):
            self.faults.lost[self.heard[-1]] -= 1
            return
        spoiled = self.faults.answers.pop(0)(data) if self.faults.answers else data
        self.send(self.faults.chatter + spoiled)

    def _write_flash(self) -> None:
        self._deaf_until = time.monotonic() + self.faults.deaf_seconds

    def _send_image(self, data: bytes) -> None:
        self.sent_at.append(time.monotonic())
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
            self._finger = self.frame_of(touch, self.size)
            self._leaves_at = time.monotonic() + LINGER
        return self._finger

    def _sleep(self) -> None:
        """In standby, a finger comes and goes whether or not anything asks for it."""
        if time.monotonic() >= self._leaves_at:
            self._finger = None
            if self._look() is not None:
                self._leaves_at = time.monotonic() + WAKING_TOUCH

    def _is_listening(self) -> bool:
        asleep = self.faults.standby and self._finger is None
        deaf = asleep or self.faults.silent or time.monotonic() < self._deaf_until
        return not deaf and self._host_baud() == self.baud

    def _serve(self) -> None:
        while not self._stopped.is_set():
            if self.faults.standby:
                self._sleep()
            if select.select([self._wire], [], [], 0.05)[0]:
                data = os.read(self._wire, 4096)
                if self._is_listening():
                    self.faults.standby = False
                    self._hear(data)
        os.close(self._wire)
        os.close(self._socket)

    def _host_baud(self) -> int:
        """The last field of Linux's termios2, which holds unusual rates too."""
        return int(np.frombuffer(fcntl.ioctl(self._socket, TCGETS2, bytes(44)), np.uint32)[-1])
