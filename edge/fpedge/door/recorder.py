"""What the door has yet to write to its store. No touch waits for a disk."""

from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from threading import Lock

from fpedge.access.events import Event, Kind
from fpedge.access.model import MAIN, Person
from fpedge.errors import LostError
from fpedge.store import Location, Repository, log
from fpedge.store.clock import Clock
from fpedge.store.settings import ALARMS

MOST_EVENTS = 5000  # that wait, while the disk is full

Write = Callable[[Repository], None]


class Recorder:
    """Any thread may add to it, even while another is in `flush`."""

    def __init__(self, location: Location, tell: Callable[[Event], None] = lambda _: None) -> None:
        self._location, self._tell = location, tell
        self.start_afresh()
        self.clock = Clock()
        self.alarms: dict[str, Event] = {}  # by kind: raised, and not yet cleared

    def start_afresh(self) -> None:
        """With nothing waiting, as a forked process must, whose parent writes what was."""
        self._mutex, self._flushing = Lock(), Lock()
        self._events: deque[Event] = deque()
        self._dropped = 0
        self._writes: dict[Hashable, Write] = {}

    def follow(self, store: Repository) -> None:
        """Take the clock and the alarms from the store as it now is."""
        self.clock = Clock.of(store)
        with suppress(LostError):
            stored = store.setting(ALARMS)
            with self._mutex:
                waiting = {k: e for k, e in self.alarms.items() if (ALARMS.name, k) in self._writes}
                self.alarms = stored | waiting

    def note(
        self,
        kind: Kind,
        where: str,
        person: Person | None = None,
        finger: str | None = None,
        detail: str | None = None,
        output: str = MAIN,
    ) -> None:
        """Log an event, and tell the listeners at once."""
        event = Event.at(self.clock.now(), kind, person, finger, where, detail, output)
        with self._mutex:
            if len(self._events) < MOST_EVENTS:
                self._events.append(event)
            else:
                self._dropped += 1
            if kind in (Kind.DURESS, Kind.FORCED):
                self._writes[ALARMS.name, kind] = partial(_raise_alarm, event)
                self.alarms = self.alarms | {kind: event}
        self._tell(event)

    def defer(self, key: Hashable, write: Write) -> None:
        """Have the next flush call `write`, in place of any that waits under that key."""
        with self._mutex:
            self._writes.pop(key, None)
            self._writes[key] = write

    def is_waiting(self, key: Hashable) -> bool:
        return key in self._writes

    def has_writes(self) -> bool:
        return bool(self._writes)

    def has_news(self) -> bool:
        return bool(self._events or self._writes)

    def flush(self, patience: float) -> None:
        """Write it all in one transaction. If that fails, it all goes on waiting."""
        with self._flushing:
            with self._mutex:
                events, dropped, writes = list(self._events), self._dropped, dict(self._writes)
            with self._location.open(write=True, patience=patience) as store:
                for write in writes.values():
                    with suppress(LostError):  # damage elsewhere must not stop the log
                        write(store)
                log.append(store, events)
                if dropped:
                    store.note(Kind.FAULT, detail=f"{dropped} entries found no room")
            with self._mutex:
                for _ in events:
                    self._events.popleft()
                self._dropped -= dropped
                self._writes = {k: w for k, w in self._writes.items() if w is not writes.get(k)}


def _raise_alarm(event: Event, store: Repository) -> None:
    raised: dict[str, Event] = {}
    with suppress(LostError):
        raised = store.setting(ALARMS)
    store.set_setting(ALARMS, raised | {event.event: event})
