"""Make requests take turns, so that however many there are, the door shares Python with few."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock


class Turns:
    """Lets one request work at a time, once `give_way` has returned.

    With `patience`, a request that has waited so many seconds goes ahead out of turn.
    """

    def __init__(self, give_way: Callable[[], None], patience: float = -1) -> None:
        self._give_way, self._patience, self._mutex = give_way, patience, Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        is_held = self._mutex.acquire(timeout=self._patience)
        try:
            self._give_way()
            yield
        finally:
            if is_held:
                self._mutex.release()
