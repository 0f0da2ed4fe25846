"""Keep the service and its store in step: write the log, notice changes, audit and back up."""

import math
import time
from collections.abc import Callable
from threading import Event, Thread

from fpedge.door.backups import back_up_if_due
from fpedge.door.config import Config
from fpedge.door.gate import Gate
from fpedge.door.health import Health
from fpedge.errors import BusyError, FpedgeError, WrongKeyError, explain
from fpedge.store import clock, log
from fpedge.store.contents import DAMAGE

PATIENCE = 0.1  # seconds; what cannot be written now waits for the next turn
RETRY_SECONDS, BACKUP_SECONDS, AUDIT_SECONDS = 1, 60, 24 * 3600
NO_TIME = (
    "it is not synchronised, so people with a schedule are refused. Connect the network, or fit "
    "a clock with a battery and set `trust_clock`."
)


class Housekeeping:
    def __init__(self, config: Config, gate: Gate, health: Health) -> None:
        self._config, self._gate, self._site, self._health = config, gate, gate.site, health
        self.wake = Event()
        self.on_change: list[Callable[[], None]] = []
        self._seen: object = None
        self._due: dict[str, float] = {}

    def tend(self) -> None:
        self.wake.clear()
        if self._is_due("store") and self._site.stamp() != self._seen:
            self._try("store", self._catch_up)
        if self._is_due("log") and (self._gate.has_news() or self._gate.clock.is_due()):
            self.flush()
        self._health.report("clock", None if self._gate.clock.now().trusted else NO_TIME)
        self._aside("audit", self._audit, AUDIT_SECONDS)
        if plan := self._config.backup:
            seconds = min(BACKUP_SECONDS, plan.hours * 3600)
            self._aside("backup", lambda: back_up_if_due(self._site, plan), seconds)

    def flush(self, patience: float = PATIENCE) -> None:
        self._try("log", lambda: self._gate.flush(patience))

    def _catch_up(self) -> None:
        files, wanted = self._site.stamp(), {log.DAYS: self._config.log_days}
        wanted[clock.TRUSTED] = self._config.trust_clock
        self._gate.refresh()
        for listener in self.on_change:
            listener()
        with self._site.open() as store:
            changed = {name: value for name, value in wanted.items() if store.fact(name) != value}
            damage = store.fact(DAMAGE)
        if changed:
            with self._site.open(write=True, patience=PATIENCE) as store:
                for name, value in changed.items():
                    store.keep(name, value)
            self._gate.refresh()
        self._seen = files
        self._health.report("card", damage and "the store had to be mended. Run `fpedge doctor`.")

    def _audit(self) -> None:
        with self._site.open() as store:
            lost, faults = store.audit(), store.faults
        with self._site.open(write=True) as store:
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
            if isinstance(error, WrongKeyError) and self._site.keys.ring.lent and part == "store":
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
