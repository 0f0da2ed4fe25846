"""A serial port: bytes in and out, and no wait without an end."""

import errno
import select
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from fpedge_sensors.errors import ReaderError

QUIET_SECONDS = 0.05
LONGEST_STREAM_SECONDS = 12  # an image at 57600 baud takes 7


class Line:
    def __init__(self, port: str) -> None:
        self.name = port
        try:
            self._port = serial.Serial(port, timeout=0, write_timeout=1, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            raise ReaderError(f"cannot open {port}: {_why_closed(error)}") from error

    def set_baud(self, baud: int) -> None:
        with self._attached():
            self._port.baudrate = baud

    def send(self, data: bytes) -> None:
        """What has arrived unasked is dropped first, so that it is not taken for the answer."""
        with self._attached():
            self._port.reset_input_buffer()
            self._port.write(data)

    def receive(self, *, until: float) -> bytes:
        """Whatever arrives first; nothing once the monotonic clock has reached `until`."""
        with self._attached():
            wait = until - time.monotonic()
            ready = wait > 0 and select.select([self._port], [], [], wait)[0]
            return self._port.read(4096) if ready else b""

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, termios.error) as error:
            raise ReaderError(
                f"{self.name} was unplugged, or another program is reading it ({error}). "
                "Plug it in again, or stop that program."
            ) from error


def drain(line: Line, quiet: float = QUIET_SECONDS) -> None:
    """Wait out whatever is still being sent: no command stops an image."""
    deadline = time.monotonic() + LONGEST_STREAM_SECONDS
    while line.receive(until=time.monotonic() + quiet):
        if time.monotonic() > deadline:
            raise ReaderError(
                f"{line.name} keeps sending unasked. Switch the reader off and on, and check "
                "that this is its port and that no serial console runs on it."
            )


def _why_closed(error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EACCES, errno.EPERM):
        return "no permission. Run `sudo adduser $USER dialout`, then log in again."
    if code in (errno.EBUSY, errno.EAGAIN):
        return "it is in use by another program. Stop that one first."
    if code == errno.ENOENT:
        return "there is no such port or folder. `fpedge reader list` shows what is attached."
    return f"{error}. Name a serial port, such as /dev/ttyUSB0."
