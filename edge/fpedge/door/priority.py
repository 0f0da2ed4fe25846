"""Let other work in the service wait while a touch is received and decided.

Python runs one thread at a time. The recogniser gives up its turn at each large array, and a busy
thread then keeps it for milliseconds, so sharing would slow a touch many times over.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from fpedge.fingerprints.touch import Guide, Prompt

LONGEST_WAIT = 0.5  # seconds; a serial image takes several, and other work must not stall


class Priority:
    """Its methods may be called from any thread. A touch never waits for other work."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._touches: set[object] = set()

    @contextmanager
    def touch(self, guide: Guide) -> Iterator[Guide]:
        """A guide that passes each prompt on. From the finger's arrival, the block comes first."""
        touch = object()

        def follow(prompt: Prompt) -> None:
            self._set(touch, prompt.kind in ("lift", "receiving"))
            guide(prompt)

        try:
            yield follow
        finally:
            self._set(touch, False)

    def give_way(self, seconds: float = LONGEST_WAIT) -> None:
        """Return once no touch is under way, or after that long."""
        if self._touches:
            with self._changed:
                self._changed.wait_for(lambda: not self._touches, seconds)

    def _set(self, touch: object, is_under_way: bool) -> None:
        with self._changed:
            if is_under_way:
                self._touches.add(touch)
            elif touch in self._touches:
                self._touches.remove(touch)
                self._changed.notify_all()
