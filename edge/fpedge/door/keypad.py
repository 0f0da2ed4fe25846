"""Gather the keys of any keypad into a PIN after a finger, or into a number and a PIN."""

import time
from collections.abc import Callable
from threading import Lock
from typing import Literal, NamedTuple

from fpedge.access.pins import LONGEST
from fpedge.door.attempts import Attempt

ENTER, CLEAR = "#", "*"
KEYS = frozenset("0123456789" + ENTER + CLEAR)
IDLE_SECONDS = 15.0  # between keys; after that the next person must not inherit a finger
LONGEST_SECONDS = 45.0  # from a finger or a first key


class Prompt(NamedTuple):
    asks: Literal["number", "pin"]
    typed: int  # digits


class Keypad:
    """Its methods may be called from any thread.

    `after_finger` gets each attempt that asked for a PIN: with the PIN, or with None if none came.
    """

    def __init__(
        self,
        after_finger: Callable[[Attempt, str | None], None],
        after_number: Callable[[str, str], None],
        click: Callable[[], None] = lambda: None,
    ) -> None:
        self._after_finger, self._after_number, self._click = after_finger, after_number, click
        self._mutex = Lock()
        self._first: Attempt | str | None = None  # the finger or the number that a PIN follows
        self._digits, self._began, self._last = "", 0.0, 0.0

    def start_over(self, attempt: Attempt | None = None) -> None:
        """Forget what was typed, and wait for the PIN of that attempt, if there is one."""
        with self._mutex:
            earlier = self._reset(attempt)
        if isinstance(earlier, Attempt):
            self._after_finger(earlier, None)

    def expire(self) -> None:
        """Give up on someone who has stopped typing. Call it again and again."""
        with self._mutex:
            earlier = self._reset(None) if self._is_stale() else None
        if isinstance(earlier, Attempt):
            self._after_finger(earlier, None)

    def press(self, key: str) -> None:
        """A digit, ENTER or CLEAR. With nothing typed, CLEAR starts over."""
        if key not in KEYS:
            return
        self.expire()
        self._click()
        with self._mutex:
            first, digits = self._first, self._digits
            if not (first or digits):
                self._began = time.monotonic()
            self._last = time.monotonic()
            if key.isdigit():
                self._digits = (digits + key)[: LONGEST + 1]  # one too many is still wrong
                return
            if key == CLEAR and digits:
                self._digits = ""
                return
            if key == ENTER and not (first and digits):
                self._first, self._digits = first or digits or None, ""
                return
            self._reset(None)
        if isinstance(first, Attempt):
            self._after_finger(first, digits or None)
        elif first and digits:
            self._after_number(first, digits)

    def prompt(self) -> Prompt | None:
        """None while nobody is at it."""
        with self._mutex:
            if self._is_stale() or not (self._first or self._digits):
                return None
            return Prompt("pin" if self._first else "number", len(self._digits))

    def _is_stale(self) -> bool:
        now = time.monotonic()
        return now - self._last > IDLE_SECONDS or now - self._began > LONGEST_SECONDS

    def _reset(self, attempt: Attempt | None) -> Attempt | str | None:
        earlier, self._first, self._digits = self._first, attempt, ""
        self._began = self._last = time.monotonic()
        return earlier
