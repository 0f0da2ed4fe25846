"""Keep the service and its store in step: write the log, notice changes, audit and back up."""

import math
import time
from collections.abc import Callable
from threading import Event, Thread

from fpedge.door.backups import back_up_if_due
from fpedge.door.config import Config
from fpedge.door.health import Health
from fpedge.door.recorder import Recorder
from fpedge.errors import BusyError, FpedgeError, WrongKeyError, explain
from fpedge.store import Location, Repository, doors, log
from fpedge.store.clock import Clock
from fpedge.store.settings import DAMAGE, LOG_DAYS, TRUST_CLOCK

PATIENCE = 0.1  # seconds; what cannot be written now waits for the next turn
RETRY_SECONDS, BACKUP_SECONDS, AUDIT_SECONDS = 1, 60, 24 * 3600
NO_TIME = (
    "it is not synchronised, so people with a schedule are refused. Connect the network, or fit "
    "a clock with a battery and set `trust_clock`."
)
LEAPT = (
    "it has leapt from the time that was counted, and is not believed, so people with a schedule "
    "are refused. Set it; if it is right, run `fpedge doctor --reset-clock`."
)


def clock_problem(clock: Clock) -> str | None:
    if clock.has_leapt():
        return LEAPT
    return None if clock.now().trusted else NO_TIME


class Housekeeping:
    """Call `tend` again and again. Whatever fails is reported, and tried later."""

    def __init__(
        self, config: Config, location: Location, recorder: Recorder, health: Health
    ) -> None:
        self._config, self._location = config, location
        self._recorder, self._health = recorder, health
        self.wake = Event()
        self.on_change: list[Callable[[], None]] = []
        self._seen: object = None
        self._due: dict[str, float] = {}

    def tend(self) -> None:
        self.wake.clear()
        if self._is_due("store") and self._location.stamp() != self._seen:
            self._try("store", self._catch_up)
        if self._is_due("log") and (self._recorder.has_news() or self._recorder.clock.is_due()):
            self.flush()
        self._health.report("clock", clock_problem(self._recorder.clock))
        self._aside("audit", self._audit, AUDIT_SECONDS)
        if plan := self._config.backup:
            seconds = min(BACKUP_SECONDS, plan.hours * 3600)
            self._aside("backup", lambda: back_up_if_due(self._location, plan), seconds)

    def flush(self, patience: float = PATIENCE) -> None:
        self._try("log", lambda: self._recorder.flush(patience))

    def _catch_up(self) -> None:
        stamp, wanted = self._location.stamp(), (self._config.log_days, self._config.trust_clock)
        for listener in self.on_change:
            listener()
        *held, damage = self._location.read(
            lambda store: (
                store.setting(LOG_DAYS),
                store.setting(TRUST_CLOCK),
                store.setting(DAMAGE),
            )
        )
        if tuple(held) != wanted:
            with self._location.open(write=True, patience=PATIENCE) as store:
                store.set_setting(LOG_DAYS, self._config.log_days)
                store.set_setting(TRUST_CLOCK, self._config.trust_clock)
            self._location.read(self._recorder.follow)
        self._declare_outputs()
        self._seen = stamp
        mended = "the store had to be mended. Run `fpedge doctor`."
        self._health.report("card", mended if damage else None)

    def _declare_outputs(self) -> None:
        outputs = self._config.outputs()
        if self._location.read(lambda s: doors.outputs_of(s, doors.own_key(s))) != outputs:
            with self._location.open(write=True, patience=PATIENCE) as store:
                doors.declare_outputs(store, outputs)

    def _audit(self) -> None:
        """One index at a time, so that a change to the store never waits for long."""
        lost, faults = [], []
        for index in self._location.read(Repository.indexes):
            with self._location.open() as store:
                lost += store.audit([index])
                faults += store.faults
        with self._location.open() as store:
            store.check_files()
            faults += store.faults
        with self._location.open(write=True) as store:
            store.faults += faults
            log.expire(store)
        if lost:
            raise FpedgeError(f"{len(lost)} entries of the store are lost. Run `fpedge doctor`.")

    def _is_due(self, part: str) -> bool:
        return time.monotonic() >= self._due.get(part, -math.inf)

    def _try(self, part: str, work: Callable[[], None], rest: float = 0) -> None:
        try:
            work()
        except BusyError:
            self._due[part] = time.monotonic() + min(rest, BACKUP_SECONDS)
        except Exception as error:
            if (
                isinstance(error, WrongKeyError)
                and self._location.keys.ring.lent
                and part == "store"
            ):
                raise  # the key was rotated, and only a restart brings the new credential
            self._due[part] = time.monotonic() + max(min(rest, 3600), RETRY_SECONDS)
            self._health.report(part, explain(error))
        else:
            self._due[part] = time.monotonic() + rest
            self._health.report(part, None)

    def _aside(self, part: str, work: Callable[[], None], rest: float) -> None:
        """In a thread, since a disk that hangs must not stop the door."""
        if self._is_due(part):
            self._due[part] = math.inf
            Thread(target=self._try, args=(part, work, rest), daemon=True).start()
