"""Five failed attempts in a row pause a reader."""

from dataclasses import dataclass

from fpedge.store import Store
from fpedge.store.clock import Tick

KIND = "failures"
ATTEMPTS, SECONDS = 5, 30


@dataclass(frozen=True)
class Failures:
    count: int = 0
    paused: Tick | None = None  # counted without a clock, which a power cut would reset

    @classmethod
    def of(cls, store: Store, reader: str) -> "Failures":
        count, paused = store.fact(reader, (0, None), KIND)
        return cls(count, paused and Tick(*paused))

    def keep(self, store: Store, reader: str) -> None:
        store.keep(reader, (self.count, self.paused), KIND)

    def and_another(self) -> "Failures":
        return Failures(0, Tick.now()) if self.count + 1 >= ATTEMPTS else Failures(self.count + 1)

    def seconds_left(self) -> float:
        return max(SECONDS - self.paused.age(), 0) if self.paused else 0
