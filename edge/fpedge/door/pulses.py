"""Switch an output on for a time, and have a thread switch it off again."""

import logging
import time
from collections.abc import Callable
from itertools import chain
from threading import Condition, Thread

RETRY_SECONDS = 0.1  # between tries to switch off an output that has failed

logger = logging.getLogger(__name__)


class Pulser:
    """Drives one output, which starts off. Its methods may be called from any thread."""

    def __init__(self, name: str, switch: Callable[[bool], None]) -> None:
        self._name, self._switch, self._changed = name, switch, Condition()
        self._pulses: list[tuple[float, float]] = []  # when each starts and ends
        self._held_until = 0.0
        self._has_failed = self._is_closed = self.is_on = False
        # Started now, so that no pulse can begin without a thread to end it.
        Thread(target=self._run, name=name, daemon=True).start()

    def pulse(self, on: float, off: float = 0, times: int = 1) -> None:
        """Replace whatever is running. An output that is on stays on, with no gap."""
        starts = [time.monotonic() + n * (on + off) for n in range(times)]
        self._replace([(start, start + on) for start in starts])

    def hold(self, seconds: float) -> None:
        """Stay on for that long, whatever becomes of the pulses. It replaces any earlier hold."""
        with self._changed:
            self._held_until = time.monotonic() + seconds
            self._replace(self._pulses)

    def stop(self) -> None:
        """End the pulses."""
        self._replace([])

    def close(self) -> None:
        """Switch off, and never use the output again."""
        with self._changed:
            self._held_until = 0
            self.stop()
            self._is_closed = True

    def _replace(self, pulses: list[tuple[float, float]]) -> None:
        with self._changed:
            if not self._is_closed:
                self._pulses = pulses
                self._changed.notify()
                self._update()

    def _run(self) -> None:
        with self._changed:
            while not self._is_closed:
                self._changed.wait(self._update())

    def _update(self) -> float | None:
        """Set the level that is due. Returns the seconds until the next, if there is one."""
        now = time.monotonic()
        self._pulses = [(start, end) for start, end in self._pulses if end > now]
        on = now < self._held_until or any(start <= now for start, _ in self._pulses)
        try:
            if on != self.is_on or self._has_failed:
                self._switch(on)
        except OSError as error:
            if not self._has_failed:
                logger.error("cannot switch `%s`: %s. Restart the board.", self._name, error)
            self._pulses, self._held_until, self._has_failed = [], 0, True
            return RETRY_SECONDS
        self.is_on, self._has_failed = on, False
        times = [self._held_until, *chain.from_iterable(self._pulses)]
        return min((due - now for due in times if due > now), default=None)
