"""What time it is, and whether to believe it. A Pi has no clock that outlasts a power cut."""

import ctypes
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fpedge.access.dates import local
from fpedge.access.model import Moment
from fpedge.store.entries import Entries
from fpedge.store.settings import RECENT, TRUST_CLOCK, Setting

UNSYNCHRONISED = 16_000_000  # microseconds of error, from which timedatectl says so too
MARK_SECONDS = 3600
# How far a clock with a battery may be from the counted time, in seconds. It may be well ahead,
# since nothing is counted while the device is off.
MOST_BEHIND, MOST_AHEAD = 300, 30 * 86400


class Tick(NamedTuple):
    """A time that needs no clock."""

    boot: str
    uptime: float

    @classmethod
    def now(cls) -> Tick:
        return cls(_boot(), time.clock_gettime(time.CLOCK_BOOTTIME))

    def age(self) -> float:
        """In seconds; across a reboot, the least that it can be."""
        now = Tick.now()
        return now.uptime - (self.uptime if now.boot == self.boot else 0)


class Mark(Struct, frozen=True):
    """The time at which the store was last written."""

    time: float  # the last trusted time plus what has surely passed since; else the system's
    exact: bool
    tick: Tick
    trusted_at: float | None  # when the time was last trusted, if ever

    def counted(self) -> float:
        return self.time + self.tick.age()


MARK: Setting[Mark | None] = Setting("clock", Mark, None, RECENT)


@dataclass(frozen=True)
class Clock:
    mark: Mark | None = None
    has_battery: bool = False

    @classmethod
    def of(cls, store: Entries) -> Clock:
        return cls(store.setting(MARK), store.setting(TRUST_CLOCK))

    def now(self) -> Moment:
        system, leapt = time.time(), self.has_leapt()
        if is_synchronised() or (self.has_battery and not leapt):
            return Moment(_wall(system), True)
        if not self.mark or (self.mark.trusted_at is None and not leapt):
            return Moment(_wall(system), False)
        counted = self.mark.counted()
        if self.mark.exact and self.mark.tick.boot == _boot():
            return Moment(_wall(counted), True)
        return Moment(_wall(counted), False, _wall(max(system, counted)) if leapt else None)

    def has_leapt(self) -> bool:
        """Whether a clock with a battery is too far from the counted time to be believed."""
        if not (self.has_battery and self.mark) or is_synchronised():
            return False
        ahead = time.time() - self.mark.counted()
        return ahead > MOST_AHEAD or (ahead < -MOST_BEHIND and self.mark.trusted_at is not None)

    def is_due(self) -> bool:
        """Whether the mark should be written, though nothing else is."""
        trusted = self.now().trusted
        if not self.mark or self.mark.trusted_at is None:
            return trusted
        return self.mark.tick.age() > MARK_SECONDS or trusted != self.mark.exact

    def reset_mark(self) -> Mark:
        """One that takes the system's time as it is."""
        return Mark(now := time.time(), False, Tick.now(), now if self.has_battery else None)

    def next_mark(self) -> Mark:
        now = self.now()
        seconds, earlier = now.time.timestamp(), self.mark.trusted_at if self.mark else None
        return Mark(seconds, now.trusted, Tick.now(), seconds if now.trusted else earlier)


def is_synchronised() -> bool:
    """By any time service, as the kernel knows it. A zeroed `struct timex` only asks."""
    timex = (ctypes.c_long * 32)()  # its fourth field is the greatest error
    return bool(_libc().adjtimex(timex) >= 0 and timex[3] < UNSYNCHRONISED)


def _wall(seconds: float) -> datetime:
    return local(datetime.fromtimestamp(seconds, UTC))


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
