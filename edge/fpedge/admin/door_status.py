"""A door's mode, as an owner is shown it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fpedge.access.dates import describe_time, iso
from fpedge.access.model import MAIN
from fpedge.access.modes import Mode, Orders, end_of, held_outputs, is_cancelled, mode_of
from fpedge.store import Repository, doors
from fpedge.store.clock import Tick
from fpedge.store.settings import STANDING


@dataclass(frozen=True)
class DoorStatus:
    door: str  # its name in a site
    mode: Mode
    orders: Orders
    held: dict[str, tuple[datetime, str]]  # by output: until when, and by whom
    cancelled: list[str]  # outputs whose schedule is set aside for its present hours
    asks_pin: bool
    unconfirmed: list[str]  # the doors that are not known to have its lockdown yet
    is_here: bool  # it is this store's own
    is_desk: bool
    knows_time: bool

    @property
    def until(self) -> datetime | None:
        """When the last hold ends."""
        return max((end for end, _ in self.held.values()), default=None)

    @property
    def by(self) -> str | None:
        """Who set the mode."""
        if self.orders.lockdown:
            return self.orders.lockdown.by
        return max(self.held.values())[1] if self.held else None

    def fields(self) -> dict[str, Any]:
        """As programs see it."""
        return {
            "door": self.door or None,
            "mode": self.mode,
            "until": self.until and iso(self.until),
            "by": self.by,
            "whole_site": self.orders.whole_site,
            "unconfirmed": self.unconfirmed,
            "pin": self.asks_pin,
            "outputs": [self._output_fields(one.name, one.may_hold) for one in self.orders.outputs],
        }

    def describe(self) -> str:
        """In a few sentences."""
        name = self.door or "The door"
        if lockdown := self.orders.lockdown:
            since = f" since {describe_time(lockdown.time)}" if lockdown.time else ""
            name = "The whole site" if self.orders.whole_site else name
            lines = [f"{name} is locked down{since}, by {lockdown.by or 'a program'}."]
        elif self.is_desk:
            lines = ["The site is not locked down."]
        else:
            lines = [] if self.held else [f"{name} is in its normal mode."]
        if self.unconfirmed:
            lines.append(f"Not yet confirmed by {', '.join(self.unconfirmed)}.")
        for output, (end, by) in self.held.items():
            which = name if output == MAIN else f"The output {output}"
            lines.append(f"{which} is held open until {describe_time(iso(end))}, by {by}.")
        for output, hold in self.orders.scheduled.items():
            which = "It" if output == MAIN else f"The output {output}"
            when = "whether or not anyone has come" if hold.unattended else "once someone has come"
            if output in self.cancelled:
                when += ", but not again until its next hours"
            lines.append(f"{which} is held on schedule {hold.schedule}, {when}.")
        if self.orders.scheduled and self.orders.lockdown:
            lines.append("No schedule holds anything during a lockdown.")
        elif self.orders.scheduled and self.is_here and not self.knows_time:
            lines.append("The time is not trusted, so no schedule holds anything just now.")
        if self.asks_pin:
            lines.append("It asks for a PIN after each finger.")
        return " ".join(lines)

    def _output_fields(self, name: str, may_hold: bool) -> dict[str, Any]:
        scheduled = self.orders.scheduled.get(name)
        return {
            "output": name,
            "may_hold": may_hold,
            "held_until": iso(self.held[name][0]) if name in self.held else None,
            "schedule": scheduled.schedule if scheduled else None,
            "unattended": bool(scheduled and scheduled.unattended),
        }


def status_of(store: Repository, door: str) -> DoorStatus:
    key, now, tick = doors.key_of(door), store.now, Tick.now()
    orders = doors.orders_of(store, key)
    held = {
        output: (end_of(hold, orders.rules, now, tick), hold.reason)
        for output, hold in held_outputs(orders, now, tick).items()
    }
    cancelled = [output for output in orders.scheduled if is_cancelled(orders, output, now)]
    unconfirmed = []
    if orders.lockdown and store.setting(STANDING).in_site:
        from fpedge.sync.confirmations import without_lockdown

        unconfirmed = without_lockdown(store, (doors.SITE, key))
    mode = mode_of(bool(orders.lockdown), held)
    is_here = key == doors.own_key(store)
    asks_pin, is_desk = doors.asks_pin(store, key), is_here and store.setting(STANDING).desk
    return DoorStatus(
        door, mode, orders, held, cancelled, asks_pin, unconfirmed, is_here, is_desk, now.trusted
    )
