"""A USB keypad, read through the kernel's event interface (linux/input.h).

Nothing here may log a key, or put one in a message: they are PINs.
"""

import errno
import fcntl
import os
import select
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

ENTER, CLEAR = "#", "*"
RETRY_SECONDS = 1.0
STOP_SECONDS = 0.2  # within which the thread sees that it is closed

INPUT_EVENT = struct.Struct("@llHHi")  # seconds, microseconds, type, code, value
EVIOCGRAB = 0x40044590
EV_SYN, EV_KEY = 0, 1
SYN_REPORT, SYN_DROPPED = 0, 3
RELEASED, PRESSED = 0, 1  # 2 is a repeat
SHIFTS, ALTS = {42, 54}, {56, 100}

_DIGIT_CODES = (  # from 0 to 9
    (11, 2, 3, 4, 5, 6, 7, 8, 9, 10),  # the top row
    (82, 79, 80, 81, 75, 76, 77, 71, 72, 73),  # the number pad
    (110, 107, 108, 109, 105, 76, 106, 102, 103, 104),  # a pad that minds NumLock by itself
    range(0x200, 0x20A),  # a telephone's keys, to which `fpedge install` maps the others
)
KEYS = {
    **{code: str(digit) for codes in _DIGIT_CODES for digit, code in enumerate(codes)},
    **dict.fromkeys((28, 96, 0x20B), ENTER),  # both Enters, and a telephone's #
    **dict.fromkeys((1, 14, 55, 83, 111, 0x20A), CLEAR),  # Escape, Backspace, *, both Deletes
}
SHIFTED = {"3": ENTER, "8": CLEAR}  # a pad of twelve keys types # and * as a US keyboard does

UNPLUGGED = "{path} is not there. Plug the keypad in, or correct `keypad.device`."
FORBIDDEN = "the service may not read {path}. Run `sudo fpedge install` again."
NOT_A_KEYPAD = (
    "{path} is not a keypad. Set `keypad.device` to the name in /dev/input/by-id that ends in "
    "-event-kbd."
)
PROBLEMS = {
    errno.ENOENT: UNPLUGGED,
    errno.ENODEV: UNPLUGGED,
    errno.EACCES: FORBIDDEN,
    errno.EPERM: FORBIDDEN,
    errno.ENOTTY: NOT_A_KEYPAD,
    errno.EINVAL: NOT_A_KEYPAD,
    errno.EBUSY: "another program has taken {path}, so no key is read. Stop that program.",
}
UNREADABLE = "{path} cannot be read. Unplug the keypad, and plug it in again."
NOT_HANDLED = "a key could not be acted on ({kind}). Please report it."


class KeyDecoder:
    """Turns the kernel's events into digits, `#` and `*`."""

    def __init__(self) -> None:
        self._modifiers: set[int] = set()
        self._is_dropping = False

    def key_for(self, kind: int, code: int, value: int) -> str | None:
        if (kind, code) == (EV_SYN, SYN_DROPPED):  # what was typed so far now has a gap
            self._modifiers, self._is_dropping = set(), True
            return CLEAR
        if (kind, code) == (EV_SYN, SYN_REPORT):
            self._is_dropping = False
        if kind != EV_KEY or self._is_dropping:
            return None
        if code in SHIFTS | ALTS:
            if value == RELEASED:
                self._modifiers.discard(code)
            else:
                self._modifiers.add(code)
        # Pads spell keys such as = with Alt and digits.
        if value != PRESSED or code not in KEYS or self._modifiers & ALTS:
            return None
        key = KEYS[code]
        return SHIFTED.get(key, key) if self._modifiers & SHIFTS else key


class UsbKeypad:
    """Passes each key to `press`, in order, and each problem or its end (None) to `report`."""

    def __init__(
        self, path: Path, press: Callable[[str], None], report: Callable[[str | None], None]
    ) -> None:
        self._path, self._press, self._report = path, press, report
        self._closing = Event()
        self._thread = Thread(target=self._run, name="keypad", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._use_device()
            except OSError as error:
                self._report(PROBLEMS.get(error.errno or 0, UNREADABLE).format(path=self._path))
                self._closing.wait(RETRY_SECONDS)

    def _use_device(self) -> None:
        device = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            fcntl.ioctl(device, EVIOCGRAB, 1)  # it holds until the file is closed
            with suppress(BlockingIOError):  # other programs have seen whatever came before
                while _read(device):
                    pass
            self._report(None)
            self._pass_keys_on(device)
        finally:
            os.close(device)

    def _pass_keys_on(self, device: int) -> None:
        decoder, waiting = KeyDecoder(), select.poll()
        waiting.register(device, select.POLLIN)
        try:
            while not self._closing.is_set():
                if waiting.poll(STOP_SECONDS * 1000):
                    for _, _, *event in INPUT_EVENT.iter_unpack(_read(device)):
                        if key := decoder.key_for(*event):
                            self._pass_on(key)
        except OSError:
            self._pass_on(CLEAR)
            raise

    def _pass_on(self, key: str) -> None:
        try:
            self._press(key)
        except Exception as error:  # its text might hold what was typed
            self._report(NOT_HANDLED.format(kind=type(error).__name__))
        else:
            self._report(None)


def _read(device: int) -> bytes:
    """The kernel gives only whole events."""
    data = os.read(device, 64 * INPUT_EVENT.size)
    if not data or len(data) % INPUT_EVENT.size:
        raise OSError(errno.ENODEV, "the device has gone")
    return data
