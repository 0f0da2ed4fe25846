"""Hold a door open, lock it down, return it to normal, and have it ask for a PIN.

Each takes the name of a site's `door`; without one it means this door.
"""

import re
import secrets

from msgspec.structs import replace

from fpedge.access.model import MAIN, name_in_a_sentence
from fpedge.access.modes import LONGEST_HOLD, Hold, Holds, ScheduledHold, never_ends
from fpedge.admin.changes import require_schedule
from fpedge.admin.command_socket import lock_down_unsaved
from fpedge.admin.door_status import DoorStatus, status_of
from fpedge.admin.places import door_names, find_door, find_output
from fpedge.errors import InputError, RefusedError, StoreError, explain
from fpedge.store import Location, Repository, doors
from fpedge.store.clock import Tick
from fpedge.store.contents import ASKS_PIN, HOLDS, LOCKDOWN, SCHEDULED
from fpedge.store.settings import STANDING

__all__ = [
    "DoorStatus",
    "ask_for_pin",
    "count_without_pin",
    "door_status",
    "end_holds",
    "hold",
    "hold_on_schedule",
    "lock_down",
    "parse_duration",
    "require_end",
    "return_to_normal",
    "site_status",
]

LOCKDOWN_PATIENCE = 5.0  # seconds to wait for a command that holds the store
UNITS = {"h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"(\d{1,6}(?:\.\d{1,3})?) ?(h|m|s)(?:(?:our|r|in|inute|ec|econd)s?)? ?", re.A)


def parse_duration(text: str) -> float:
    """In seconds, from such as `10m` or `1h30m`."""
    typed = text[:40].strip().lower()
    if not typed or len(text) > 40 or _PART.sub("", typed):
        raise InputError(f"{text[:40]!r} is not a length of time. Write it as 30s, 10m or 2h.")
    return sum(float(number) * UNITS[unit] for number, unit in _PART.findall(typed))


def door_status(location: Location, door: str | None = None) -> DoorStatus:
    return location.read(lambda store: status_of(store, _door_or_desk(store, door)))


def site_status(location: Location) -> list[DoorStatus]:
    """Of each door. Only a door itself knows whether someone has come that day."""
    return location.read(lambda store: [status_of(store, door) for door in door_names(store)])


def count_without_pin(location: Location) -> int:
    return location.read(lambda store: sum(not person.pin for person in store.people()))


def hold(
    location: Location, seconds: float, output: str = MAIN, door: str | None = None
) -> DoorStatus:
    """In place of any earlier hold of that output."""
    if not 1 <= seconds <= LONGEST_HOLD:
        raise InputError("a hold lasts from a second to 24 hours. For longer, hold on a schedule.")
    with location.open(write=True) as store:
        output = _holdable(store, door := find_door(store, door), output)
        key, now, tick = doors.key_of(door), store.now, Tick.now()
        if doors.orders_of(store, key).lockdown:
            raise RefusedError("the door is locked down, so it cannot be held. End that first.")
        if key != doors.own_key(store) and not now.trusted:
            raise RefusedError(
                f"the time here is not trusted, so {door} could not tell when the hold ends. "
                "Hold it there."
            )
        holds = doors.holds_of(store, key)
        running = {
            name: one for name, one in holds.by_output.items() if one.seconds_left(now, tick)
        }
        running[output] = Hold(seconds, now.time, now.trusted, tick, store.actor)
        detail = f"hold {name_in_a_sentence(door, output)} for {seconds:g} seconds"
        doors.change(store, HOLDS, key, replace(holds, by_output=running), detail)
        return status_of(store, door)


def hold_on_schedule(
    location: Location,
    schedule: str | None,
    unattended: bool = False,
    output: str = MAIN,
    door: str | None = None,
) -> DoorStatus:
    """With no `schedule`, stop that."""
    with location.open(write=True) as store:
        door = find_door(store, door)
        key, output = doors.key_of(door), output.casefold()
        holds = dict(doors.scheduled_holds(store, key))
        if schedule:
            _holdable(store, door, output)
            require_schedule(store, schedule)
            store.require_whole()
            require_end(store.rules().schedules[schedule.casefold()].hours)
            holds[output] = ScheduledHold(schedule, store.actor, unattended, secrets.token_hex(8))
            when = f"on schedule {schedule}" + ("" if unattended else ", once someone has come")
        else:
            if not holds.pop(output, None):
                find_output(store, output, door)
            when = "on no schedule"
        doors.change(
            store, SCHEDULED, key, holds, f"hold {name_in_a_sentence(door, output)} {when}"
        )
        return status_of(store, door)


def lock_down(location: Location, whole_site: bool = False, door: str | None = None) -> DoorStatus:
    """At a desk, with no `door`, it is of the whole site."""
    try:
        return _lock_down(location, whole_site, door)
    except (StoreError, OSError) as error:  # a card that is full or failing must not prevent it
        if door or not (location.may_run_door and lock_down_unsaved(location)):
            raise
        raise StoreError(
            f"{explain(error)} This door's service has locked down all the same, and saves that as "
            "soon as it can. Until then a restart would end it. No other door was told."
        ) from error


def _lock_down(location: Location, whole_site: bool, door: str | None) -> DoorStatus:
    with location.open(write=True, patience=LOCKDOWN_PATIENCE) as store:
        key, names = _scope(store, whole_site, door)
        store.require_upgraded("a lockdown", None if key == doors.SITE else names[0])
        doors.lock_down(store, key, store.actor, f"lock down {_scope_name(key, names)}")
        for own in map(doors.key_of, names):
            doors.end_timed_holds(store, own)
        return status_of(store, _door_or_desk(store, door))


def return_to_normal(
    location: Location, whole_site: bool = False, door: str | None = None
) -> DoorStatus:
    """End that lockdown and every hold. A door's own lockdown outlasts the site's."""
    with location.open(write=True) as store:
        key, names = _scope(store, whole_site, door)
        if key != doors.SITE and doors.lockdown_of(store, doors.SITE):
            store.require_whole()
            raise RefusedError(
                "the whole site is locked down. End that first: `fpedge door normal --site`."
            )
        doors.change(store, LOCKDOWN, key, None, f"return {_scope_name(key, names)} to normal")
        for own in map(doors.key_of, names):
            doors.change(store, HOLDS, own, Holds({}, secrets.token_hex(8)), None)
        return status_of(store, _door_or_desk(store, door))


def end_holds(location: Location, output: str) -> None:
    """Of one output of this door. A lockdown stays."""
    with location.open(write=True) as store:
        key, door = doors.own_key(store), store.setting(STANDING).door
        holds = doors.holds_of(store, key)
        others = {name: one for name, one in holds.by_output.items() if name != output}
        detail = f"end the hold of {name_in_a_sentence(door, output)}"
        doors.change(store, HOLDS, key, replace(holds, by_output=others), detail)
        doors.cancel_scheduled(store, [output])


def ask_for_pin(location: Location, wanted: bool, door: str | None = None) -> DoorStatus:
    with location.open(write=True) as store:
        door = find_door(store, door)
        if wanted:
            store.require_upgraded("a PIN", door)
        detail = f"{name_in_a_sentence(door)} asks for {'a' if wanted else 'no'} PIN"
        doors.change(store, ASKS_PIN, doors.key_of(door), wanted, detail)
        return status_of(store, door)


def require_end(hours: str) -> None:
    if never_ends(hours):
        raise InputError(
            "those hours never end, and a hold must. Leave some time out of them.", "hours"
        )


def _holdable(store: Repository, door: str, output: str) -> str:
    store.require_upgraded("a hold", door)
    output, key = find_output(store, output, door), doors.key_of(door)
    if not any(one.name == output and one.may_hold for one in doors.outputs_of(store, key)):
        table = "[relay]" if output == MAIN else "[[output]]"
        raise RefusedError(
            f"{name_in_a_sentence(door, output)} is not declared fit to stay on, and a strike "
            "that is not can burn out. If its maker allows it, add `may_hold = true` to its "
            f"{table}, and restart the service."
        )
    return output


def _scope(store: Repository, whole_site: bool, door: str | None) -> tuple[str, list[str]]:
    """The key of a lockdown, and the doors that it takes in."""
    standing = store.setting(STANDING)
    if whole_site and door:
        raise InputError("name either a door or the whole site.")
    if standing.in_site and (whole_site or (standing.desk and not door)):
        return doors.SITE, door_names(store)
    return doors.key_of(door := find_door(store, door)), [door]


def _door_or_desk(store: Repository, door: str | None) -> str:
    return find_door(store, door) if door else store.setting(STANDING).door


def _scope_name(key: str, names: list[str]) -> str:
    return "the whole site" if key == doors.SITE else name_in_a_sentence(names[0])
