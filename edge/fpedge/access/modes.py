"""Whether a door is locked down, and which of its outputs stand open, now."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from fpedge.access.dates import from_the_wall, local
from fpedge.access.model import MAIN, Moment, Rules
from fpedge.access.schedule import WHOLE_WEEK, covers, end_of_hours, weekly_minutes

Mode = Literal["normal", "held", "lockdown"]
Tick = tuple[str, float]  # a boot's id, and the uptime in it
LONGEST_HOLD = 24 * 3600  # seconds
CLOCKS_DIFFER = 60  # seconds, at most, between two that are trusted


class Output(Struct, frozen=True):
    """A lock that a door drives."""

    name: str
    may_hold: bool  # it is fit to stay on


NO_RELAY = (Output(MAIN, may_hold=True),)


class Lockdown(Struct, frozen=True):
    by: str
    time: str | None = None  # ISO 8601, in UTC


class Hold(Struct, frozen=True):
    """An order to keep an output on for a time."""

    seconds: float
    start: datetime
    certain: bool  # of that start
    tick: Tick  # when it was given, by the uptime where it was given
    by: str

    @property
    def reason(self) -> str:
        return self.by or "a program"

    def seconds_left(self, now: Moment, tick: Tick) -> float:
        """By the uptime or by trusted time, whichever ends it first. With neither, it is over."""
        passed = []
        if tick[0] == self.tick[0]:
            passed.append(tick[1] - self.tick[1])
        if self.certain and now.trusted:
            passed.append(now.time.timestamp() - self.start.timestamp())
        if not passed or max(passed) < -CLOCKS_DIFFER:
            return 0
        return max(self.seconds - max(passed), 0)


class Holds(Struct, frozen=True):
    """A door's timed holds."""

    by_output: dict[str, Hold] = {}
    ended: str = ""  # random; a new one tells the door to end its scheduled holds for now too


class ScheduledHold(Struct, frozen=True, forbid_unknown_fields=True):
    """An order to keep an output on in a schedule's hours."""

    schedule: str
    by: str
    unattended: bool = False  # it does not wait for anyone to arrive
    token: str = ""  # random; giving the order again undoes a cancellation

    @property
    def reason(self) -> str:
        return f"the schedule {self.schedule}"


class Orders(Struct, frozen=True):
    """All that bears on a door's mode."""

    outputs: tuple[Output, ...] = NO_RELAY
    lockdown: Lockdown | None = None
    whole_site: bool = False  # is in that lockdown
    holds: Mapping[str, Hold] = {}  # each of these is by output
    scheduled: Mapping[str, ScheduledHold] = {}
    arrivals: Mapping[str, date] = {}  # the last day on which someone was let in
    cancelled: Mapping[str, tuple[str, datetime]] = {}  # a scheduled hold's token; until when
    rules: Rules = Rules({}, {})
    awaiting_site: bool = False


def held_outputs(orders: Orders, now: Moment, tick: Tick) -> dict[str, Hold | ScheduledHold]:
    """Each output that is to be on, and the order that holds it."""
    if orders.lockdown or orders.awaiting_site:
        return {}
    held: dict[str, Hold | ScheduledHold] = {}
    for name in (output.name for output in orders.outputs if output.may_hold):
        if (hold := orders.holds.get(name)) and hold.seconds_left(now, tick):
            held[name] = hold
        elif _is_scheduled(orders, name, now):
            held[name] = orders.scheduled[name]
    return held


def mode_of(is_lockdown: bool, held: Mapping[str, object]) -> Mode:
    if is_lockdown:
        return "lockdown"
    return "held" if held else "normal"


def end_of(hold: Hold | ScheduledHold, rules: Rules, now: Moment, tick: Tick) -> datetime:
    if isinstance(hold, Hold):
        return local(now.time + timedelta(seconds=round(hold.seconds_left(now, tick))))
    end = end_of_schedule(hold, rules, now)
    midnight = datetime.combine(now.time.date() + timedelta(1), datetime.min.time())
    return end if hold.unattended else min(end, local(from_the_wall(midnight)))


def end_of_schedule(
    hold: ScheduledHold, rules: Rules, now: Moment, for_good: bool = False
) -> datetime:
    """When its present hours end. Outside them, that is now.

    In the hour that summer time repeats they end twice, and `for_good` asks for the second time.
    """
    schedule = rules.schedules.get(hold.schedule.casefold())
    end = end_of_hours(schedule.hours, rules.holidays, now.time) if schedule else None
    if not (schedule and end and covers(schedule.hours, rules.holidays, now.time)):
        return now.time
    first = local(from_the_wall(end))
    return max(first, local(end.replace(fold=1))) if for_good or first < now.time else first


def never_ends(hours: str) -> bool:
    return weekly_minutes(hours) == WHOLE_WEEK


def is_cancelled(orders: Orders, output: str, now: Moment) -> bool:
    token, until = orders.cancelled.get(output, (None, now.time))
    return token == orders.scheduled[output].token and now.time < until


def _is_scheduled(orders: Orders, output: str, now: Moment) -> bool:
    hold = orders.scheduled.get(output)
    schedule = orders.rules.schedules.get(hold.schedule.casefold()) if hold else None
    if not (hold and schedule and now.trusted) or never_ends(schedule.hours):
        return False
    if not hold.unattended and orders.arrivals.get(output) != now.time.date():
        return False
    if is_cancelled(orders, output, now):
        return False
    return covers(schedule.hours, orders.rules.holidays, now.time)
