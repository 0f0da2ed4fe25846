"""Follow the store's orders for this door, and log each change of its mode."""

import math
from datetime import date, datetime
from functools import partial
from threading import RLock

from msgspec.structs import replace

from fpedge.access.dates import describe_time, iso
from fpedge.access.events import Kind
from fpedge.access.model import MAIN, Rules
from fpedge.access.modes import (
    Hold,
    Holds,
    Lockdown,
    Mode,
    Orders,
    ScheduledHold,
    end_of,
    held_outputs,
    mode_of,
)
from fpedge.door.config import Config
from fpedge.door.health import Health
from fpedge.door.recorder import Recorder
from fpedge.errors import explain
from fpedge.store import Location, Repository, doors
from fpedge.store.clock import Tick
from fpedge.store.contents import HOLDS, LOCKDOWN

RESTARTED = "the service started again without trusted time"
UNFIT = "{} is not held, since its table lacks `may_hold = true`. Add that, or end the hold."

Held = dict[str, Hold | ScheduledHold]


class ModeWatch:
    """Call `update` again and again. It may be called from any thread."""

    def __init__(
        self, config: Config, location: Location, recorder: Recorder, health: Health
    ) -> None:
        self._config, self._location = config, location
        self._recorder, self._health = recorder, health
        self._mutex = RLock()
        self._stamp: object = None
        self._stored: Orders | None = None  # None until the store has been read
        self._void: set[Hold] = set()  # holds that the store has, and that are over
        self._unsaved: Lockdown | None = None
        self._arrivals: dict[str, date] = {}
        self._logged: dict[str, tuple[Rules, datetime]] = {}  # each hold's end, by those rules
        self.held: Held = {}
        self.mode: Mode = "normal"

    @property
    def mode_of_main(self) -> Mode:
        """As `mode`, but `held` only if the main output is."""
        return "normal" if self.mode == "held" and MAIN not in self.held else self.mode

    def update(self) -> dict[str, float]:
        """For each output that is held, the seconds that it has at most. On an error, none is."""
        with self._mutex:
            try:
                orders = self.orders()
            except Exception as error:
                self._health.report("mode", explain(error))
                self._change(self.mode == "lockdown", {}, None, "the store cannot be read")
                return {}
            if not (orders.holds or orders.scheduled or self.held):
                self._health.report("mode", None)
                self._change(bool(orders.lockdown), {}, orders, "")
                return {}
            return self._follow_holds(orders)

    def orders(self) -> Orders:
        """As the store has them now, with what only this process knows."""
        with self._mutex:
            is_unsaved, stamp = self._recorder.is_waiting(LOCKDOWN), self._location.stamp()
            if stamp != self._stamp or not self._stored:
                is_first = not self._stored
                self._stored, self._stamp = self._location.read(self._read), stamp
                if is_first and not self._recorder.clock.now().trusted:
                    self.end_timed_holds(RESTARTED)
            stored = self._stored
            if is_unsaved and not stored.lockdown:
                stored = replace(stored, lockdown=self._unsaved)
            return replace(
                stored,
                holds={name: hold for name, hold in stored.holds.items() if hold not in self._void},
                arrivals={**stored.arrivals, **self._arrivals},
            )

    def lock_down(self, by: str) -> None:
        """It holds from now, and is written as soon as the store can be."""
        with self._mutex:
            self._unsaved = Lockdown(by)
            self._recorder.defer(LOCKDOWN, partial(_lock_down, by))

    def end_timed_holds(self, why: str) -> None:
        with self._mutex:
            if self._stored and (holds := {*self._stored.holds.values()}):
                self._void |= holds
                self._recorder.defer(HOLDS, partial(_drop_holds, {*self._void}, why))

    def note_arrival(self, output: str) -> None:
        """Someone has been let in there, and that stands."""
        now = self._recorder.clock.now()
        with self._mutex:
            day = now.time.date()
            if now.trusted and self.mode != "lockdown" and self._arrivals.get(output) != day:
                self._arrivals[output] = day
                write = partial(doors.note_arrival, output=output, day=day)
                self._recorder.defer((doors.ARRIVALS.name, output), write)

    def _read(self, store: Repository) -> Orders:
        self._recorder.follow(store)
        orders = doors.orders_of(store, doors.own_key(store))
        return replace(orders, outputs=self._config.outputs())

    def _follow_holds(self, orders: Orders) -> dict[str, float]:
        now, tick = self._recorder.clock.now(), Tick.now()
        held, why = held_outputs(orders, now, tick), "its hold has ended"
        if self._health.parts().get("log"):  # no command could end a hold then, either
            held, why = {}, "the store cannot be written"
        running = [name for name, hold in orders.holds.items() if hold.seconds_left(now, tick)]
        unfit = {*running, *orders.scheduled} - {o.name for o in orders.outputs if o.may_hold}
        self._health.report("mode", UNFIT.format(min(unfit)) if unfit else None)
        self._change(bool(orders.lockdown), held, orders, why)
        return {
            name: hold.seconds_left(now, tick) if isinstance(hold, Hold) else math.inf
            for name, hold in held.items()
        }

    def _change(self, is_lockdown: bool, held: Held, orders: Orders | None, why: str) -> None:
        """Log what differs. Each entry's detail begins with the mode of its output."""
        note = partial(self._recorder.note, Kind.MODE, self._config.name)
        was_lockdown, was_held = self.mode == "lockdown", self.held
        self.held, self.mode = held, mode_of(is_lockdown, held)
        if orders and orders.lockdown and not was_lockdown:
            note(detail=f"lockdown, by {orders.lockdown.by or 'a program'}")
        elif was_lockdown and not is_lockdown:
            note(detail="normal, since the lockdown was ended")
        for output in sorted(was_held.keys() - held):
            if not is_lockdown:
                note(detail=f"normal, since {why}", output=output)
        for output, hold in held.items():
            if orders and (end := self._new_end(output, hold, was_held.get(output), orders.rules)):
                until = describe_time(iso(end))
                note(detail=f"held until {until}, by {hold.reason}", output=output)

    def _new_end(
        self, output: str, hold: Hold | ScheduledHold, before: object, rules: Rules
    ) -> datetime | None:
        """When it ends, unless the log says so already. A schedule's end moves with the rules."""
        now, logged = self._recorder.clock.now(), self._logged.get(output)
        if hold != before:
            logged = None
        if logged and (isinstance(hold, Hold) or (logged[0] is rules and now.time < logged[1])):
            return None
        self._logged[output] = rules, (end := end_of(hold, rules, now, Tick.now()))
        return None if logged and logged[1] == end else end


def _lock_down(by: str, store: Repository) -> None:
    doors.lock_down(store, key := doors.own_key(store), by, f"lock down, as {by} had asked")
    doors.end_timed_holds(store, key)


def _drop_holds(void: set[Hold], why: str, store: Repository) -> None:
    holds = doors.holds_of(store, key := doors.own_key(store))
    kept = {name: hold for name, hold in holds.by_output.items() if hold not in void}
    if kept != holds.by_output:
        doors.change(store, HOLDS, key, Holds(kept, holds.ended), f"ended a hold, since {why}")
