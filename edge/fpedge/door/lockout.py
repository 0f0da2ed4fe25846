"""Five failed attempts in a row pause a reader."""

from msgspec import Struct

from fpedge.store import Repository
from fpedge.store.clock import Tick
from fpedge.store.settings import FAILURES

ATTEMPTS, SECONDS = 5, 30


class Failures(Struct, frozen=True, array_like=True):
    """One reader's failed attempts in a row, and when they last paused it."""

    count: int = 0
    paused: Tick | None = None  # counted without a clock, which a power cut would reset

    @classmethod
    def of(cls, store: Repository, reader: str) -> Failures:
        return store.value(FAILURES, reader, cls) or cls()

    def keep(self, store: Repository, reader: str) -> None:
        store.set_value(FAILURES, reader, self)

    def and_another(self) -> Failures:
        return Failures(0, Tick.now()) if self.count + 1 >= ATTEMPTS else Failures(self.count + 1)

    def seconds_left(self) -> float:
        return max(SECONDS - self.paused.age(), 0) if self.paused else 0
