"""What is wrong with the door just now."""

import math
import time
from collections.abc import Iterator
from threading import Lock

from fpedge.access.events import Kind

QUIET_SECONDS = 60  # between a part's announcements, so that a loose plug cannot flood the log


class Health:
    """Each part's problem, or None."""

    def __init__(self) -> None:
        self._mutex = Lock()
        self._problems: dict[str, str | None] = {}
        self._announced: set[str] = set()
        self._last: dict[str, float] = {}

    def report(self, part: str, problem: str | None) -> None:
        with self._mutex:
            self._problems[part] = problem

    def parts(self) -> dict[str, str | None]:
        with self._mutex:
            return dict(self._problems)

    def news(self) -> Iterator[tuple[Kind, str]]:
        """The faults and mends that have yet to be logged."""
        for part, problem in self.parts().items():
            rested = time.monotonic() - self._last.get(part, -math.inf) > QUIET_SECONDS
            if problem and part not in self._announced and rested:
                self._announced.add(part)
                self._last[part] = time.monotonic()
                yield Kind.FAULT, f"{part}: {problem}"
            elif not problem and part in self._announced:
                self._announced.remove(part)
                yield Kind.MENDED, part
