"""From a capture to a decision, for the service and for `verify` alike."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import RLock
from typing import TYPE_CHECKING, Literal

from fpedge.door.pause import Failures
from fpedge.store import Site, Store, log
from fpedge.store.clock import Clock
from fpedge.store.log import Entry
from fpedge.store.people import access_of
from fpedge.workflows.access import refusal
from fpedge.workflows.history import reader_name
from fpedge.workflows.judge import Judge
from fpedge.workflows.sample import Sample
from fpedge.workflows.verify import Verdict

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

MOST_WAITING = 5000  # log entries, while the disk is full

Outcome = Literal["opened", "signal", "denied", "unknown", "paused", "retry"]


@dataclass(frozen=True)
class Decision:
    """What may be shown at the door. Duress looks like any other opening."""

    outcome: Outcome
    verdict: Verdict  # a match only if the door opens
    where: str


class Gate:
    """`flush` writes what it has to remember; until then, that waits in memory."""

    def __init__(
        self,
        site: Site,
        user: str | None = None,
        learn: bool = True,
        tell: Callable[[Entry], None] = lambda _: None,
    ) -> None:
        self.site, self._tell, self._mutex = site, tell, RLock()
        self._failures: dict[str, Failures] = {}
        self._unsaved: set[str] = set()
        self._waiting: deque[Entry] = deque()
        self._dropped = 0
        with site.open() as store:
            self.judge, self.clock = Judge(store, user, learn), Clock.of(store)

    def refresh(self) -> None:
        with self._mutex, self.site.open() as store:
            self._catch_up(store)

    def forget(self, identity: str | None) -> None:
        """Another process has used this reader, and the store has the news."""
        with self._mutex:
            self._failures.pop(reader_name(identity), None)
            self.judge.forget(identity)

    def image(self, sample: Sample, where: str) -> Decision:
        with self._mutex, self.site.open() as store:
            self._catch_up(store)
            return self._checked(self._rule(store, self.judge.decide(sample), where))

    def touch(self, capture: "Capture", identity: str | None, where: str) -> Decision:
        reader = reader_name(identity)
        with self._mutex, self.site.open() as store:
            self._catch_up(store)
            # Judged even in a pause: an owner's touch leaves residue all the same.
            verdict = self.judge.decide_touch(store, capture, identity)
            failures = self._failures_of(store, reader)
            if failures.seconds_left():
                return _paused(failures, where)
            decision = self._rule(store, verdict, where)
            after = {"unknown": failures.and_another(), "opened": Failures()}.get(decision.outcome)
            if after and after != failures:
                self._failures[reader] = after
                self._unsaved.add(reader)
                if after.paused:
                    self.note("paused", where=where)
            return self._checked(decision)

    def pause_at(self, identity: str | None, where: str) -> Decision | None:
        with self._mutex, self.site.open() as store:
            failures = self._failures_of(store, reader_name(identity))
        return _paused(failures, where) if failures.seconds_left() else None

    def note(self, event: str, **about: str | None) -> None:
        entry = Entry.at(self.clock, event, **about)
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(entry)
        else:
            self._dropped += 1
        self._tell(entry)

    def has_news(self) -> bool:
        return bool(self._waiting or self._unsaved or self.judge.has_news())

    def flush(self, patience: float) -> None:
        with self._mutex:
            entries, dropped = list(self._waiting.copy()), self._dropped
            gap = Entry.at(self.clock, "fault", detail=f"{dropped} entries found no room")
            with self.site.open(write=True, patience=patience) as store:
                self.judge.write(store)
                for reader in self._unsaved & self._failures.keys():
                    self._failures[reader].keep(store, reader)
                log.append(store, [*entries, *[gap][:dropped]])
            for _ in entries:
                self._waiting.popleft()
            self._dropped -= dropped
            self._unsaved.clear()
            self.judge.written()

    def _catch_up(self, store: Store) -> None:
        self.judge.roll.follow(store)
        self.clock = Clock.of(store)

    def _failures_of(self, store: Store, reader: str) -> Failures:
        if reader not in self._failures:
            self._failures[reader] = Failures.of(store, reader)
        return self._failures[reader]

    def _rule(self, store: Store, verdict: Verdict, where: str) -> Decision:
        if not verdict.record:
            if verdict.result == "retry":
                return Decision("retry", verdict, where)
            self.note("unknown", where=where)
            return Decision("unknown", verdict, where)
        user, finger = verdict.record.user, verdict.record.finger
        access = access_of(store, user)
        reason, role = refusal(store, access, self.clock.now()), access.role(finger)
        outcome: Outcome = "denied" if reason else "signal" if role == "signal" else "opened"
        self.note(outcome, user=user, finger=finger, where=where, detail=reason)
        if role == "duress":
            self.note("duress", user=user, finger=finger, where=where)
        if outcome == "opened":
            return Decision(outcome, verdict, where)
        hint = f"Access is denied: {reason}." if reason else "This finger only raises an event."
        return Decision(outcome, replace(verdict, result="no-match", hint=hint), where)

    def _checked(self, decision: Decision) -> Decision:
        if decision.outcome == "unknown":
            self.judge.roll.require_complete()
        return decision


def _paused(failures: Failures, where: str) -> Decision:
    hint = f"Too many attempts failed. Wait {math.ceil(failures.seconds_left())} seconds."
    return Decision("paused", Verdict("retry", hint=hint), where)
