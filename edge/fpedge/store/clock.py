"""What time it is, and whether to believe it. A Pi has no clock that outlasts a power cut."""

import ctypes
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fpedge.store.contents import Store

MARK, TRUSTED = "clock", "trust the clock"
UNSYNCHRONISED = 16_000_000  # microseconds of error, from which timedatectl says so too
MARK_SECONDS = 3600


class Moment(NamedTuple):
    time: datetime
    trusted: bool  # if not, the true time is no earlier


class Tick(NamedTuple):
    """A time that needs no clock."""

    boot: str
    uptime: float

    @classmethod
    def now(cls) -> "Tick":
        return cls(_boot(), time.clock_gettime(time.CLOCK_BOOTTIME))

    def age(self) -> float:
        """In seconds; across a reboot, the least that it can be."""
        now = Tick.now()
        return now.uptime - (self.uptime if now.boot == self.boot else 0)


@dataclass(frozen=True)
class Clock:
    last: float | None = None  # the last trusted time, plus what has surely passed since
    trusted: bool = False  # whether that was exact
    tick: Tick | None = None
    has_battery: bool = False

    @classmethod
    def of(cls, store: Store) -> "Clock":
        last, trusted, tick = store.fact(MARK, (None, False, None))
        return cls(last, trusted, tick and Tick(*tick), store.fact(TRUSTED, False))

    def now(self) -> Moment:
        system = time.time()
        if is_synchronised() or (self.has_battery and system >= (self.last or 0)):
            return Moment(datetime.fromtimestamp(system, timezone.utc), True)
        if self.last is None or self.tick is None:
            return Moment(datetime.fromtimestamp(system, timezone.utc), False)
        counted = datetime.fromtimestamp(self.last + self.tick.age(), timezone.utc)
        return Moment(counted, self.trusted and self.tick.boot == _boot())

    def is_due(self) -> bool:
        trusted = self.now().trusted
        if self.tick is None:
            return trusted
        return self.tick.age() > MARK_SECONDS or trusted != self.trusted

    def mark(self, store: Store) -> None:
        now = self.now()
        if now.trusted or self.tick:
            store.keep(MARK, (now.time.timestamp(), now.trusted, Tick.now()))


def is_synchronised() -> bool:
    """By any time service, as the kernel knows it. A zeroed `struct timex` only asks."""
    timex = (ctypes.c_long * 32)()  # its fourth field is the greatest error
    return bool(_libc().adjtimex(timex) >= 0 and timex[3] < UNSYNCHRONISED)


def local(moment: datetime) -> datetime:
    time.tzset()  # the zone may have been changed since this process began
    return moment.astimezone()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
