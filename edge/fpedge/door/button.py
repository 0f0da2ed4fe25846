"""Tell a press of a button from noise, and from a button that is stuck."""

import logging
from collections.abc import Callable
from threading import Thread

from fpedge_sensors.gpio import Input

PRESS_SECONDS = 0.05  # that a level must last: a long wire picks up shorter spikes

logger = logging.getLogger(__name__)


class Button:
    """Calls `pressed` once for each press, on a thread of its own."""

    def __init__(self, pin: Input) -> None:
        self.pressed: Callable[[], None] = lambda: None
        self._pin, self._is_closed = pin, False
        # A pin that is active from the start is shorted or lacks its resistor: that is no press.
        self._thread = Thread(target=self._watch, args=(pin.is_active,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._thread.join()

    def _watch(self, was_down: bool) -> None:
        while not self._is_closed:
            is_down = self._pin.is_active
            if self._pin.wait_for_change(PRESS_SECONDS):
                continue
            if is_down and not was_down:
                try:
                    self.pressed()
                except Exception:  # the way out must work the next time too
                    logger.exception("a press of a button failed")
            was_down = is_down
