"""Pass the display's keys to the door's keypad, in the order in which they were pressed."""

from collections.abc import Callable
from threading import Lock
from typing import Annotated

from msgspec import Meta, Struct


class Press(Struct, frozen=True, forbid_unknown_fields=True):
    key: Annotated[str, Meta(pattern=r"\A[0-9*#]\Z")]
    run: Annotated[str, Meta(max_length=64)]  # new whenever the page loads, or has lost a key
    number: Annotated[int, Meta(ge=1)]  # within its run


class KeyOrder:
    def __init__(self) -> None:
        self._mutex = Lock()
        self._last = "", 0

    def pass_on(self, press: Press, to: Callable[[str], None]) -> bool:
        """Returns whether it was taken. After a gap, what was typed is cleared instead."""
        with self._mutex:
            run, number = self._last
            if press.run != run:
                number = 0
            if press.number == number:  # a browser sends again when a connection was closed
                return True
            if press.number != number + 1:
                to("*")
                return False
            self._last = press.run, press.number
            to(press.key)
            return True
