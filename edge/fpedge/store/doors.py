"""What a store holds for each door: its lockdown, holds and outputs, and whether it asks a PIN.

Whatever cannot be read gives the narrower answer. Each change is logged, and told to the site.
"""

from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from fpedge.access.dates import iso
from fpedge.access.events import Kind
from fpedge.access.model import DoorState, Holiday
from fpedge.access.modes import (
    NO_RELAY,
    Holds,
    Lockdown,
    Orders,
    Output,
    ScheduledHold,
    end_of_schedule,
)
from fpedge.errors import LostError
from fpedge.store import door_rights
from fpedge.store.contents import ASKS_PIN, HOLDS, HOLIDAY, LOCKDOWN, OUTPUTS, SCHEDULED
from fpedge.store.repository import Repository
from fpedge.store.settings import STANDING, Setting

SITE = "site"  # the key of a lockdown of every door
KINDS = (LOCKDOWN, ASKS_PIN, HOLDS, SCHEDULED, OUTPUTS)
BY_DAMAGE = Lockdown("damage to the store")
# Of this door only, by output.
ARRIVALS: Setting[dict[str, date]] = Setting("arrivals", dict[str, date], {})
_Cancelled = dict[str, tuple[str, datetime]]
CANCELLED: Setting[_Cancelled] = Setting("cancelled holds", _Cancelled, {})


def key_of(door: str) -> str:
    return f"door {door.casefold()}"


def own_key(store: Repository) -> str:
    return key_of(store.setting(STANDING).door)


def door_state(store: Repository, outputs: tuple[str, ...]) -> DoorState:
    standing, key = store.setting(STANDING), own_key(store)
    lockdown = bool(lockdown_of(store, SITE) or lockdown_of(store, key))
    return DoorState(standing.door, standing.awaiting, lockdown, asks_pin(store, key), outputs)


def orders_of(store: Repository, key: str) -> Orders:
    """Only the door itself knows who has arrived there, and what it has cancelled."""
    is_here, of_site = key == own_key(store), lockdown_of(store, SITE)
    return Orders(
        outputs=outputs_of(store, key),
        lockdown=of_site or lockdown_of(store, key),
        whole_site=bool(of_site),
        holds=holds_of(store, key).by_output,
        scheduled=scheduled_holds(store, key),
        arrivals=_unless_lost(store, ARRIVALS) if is_here else {},
        cancelled=store.setting(CANCELLED) if is_here else {},
        rules=store.rules(),
        awaiting_site=store.setting(STANDING).awaiting,
    )


def lockdown_of(store: Repository, key: str) -> Lockdown | None:
    if (keys := store.restrictions(LOCKDOWN)) is None:
        return BY_DAMAGE
    return _value(store, LOCKDOWN, key, Lockdown) or BY_DAMAGE if key in keys else None


def asks_pin(store: Repository, key: str) -> bool:
    return (keys := store.restrictions(ASKS_PIN)) is None or key in keys


def outputs_of(store: Repository, key: str) -> tuple[Output, ...]:
    return _value(store, OUTPUTS, key, tuple[Output, ...]) or NO_RELAY


def holds_of(store: Repository, key: str) -> Holds:
    return _value(store, HOLDS, key, Holds) or Holds()


def scheduled_holds(store: Repository, key: str) -> dict[str, ScheduledHold]:
    return _value(store, SCHEDULED, key, dict[str, ScheduledHold]) or {}


def change(store: Repository, kind: str, key: str, rule: object | None, detail: str | None) -> None:
    """Write one of KINDS, or with None drop it. `detail` is for the log."""
    if not store.may_run_door:
        raise door_rights.forbidden("change its mode")
    ended = holds_of(store, key).ended
    store.put_rule(kind, key, rule)
    follow_ending(store, key, ended)
    if detail:
        store.note(Kind.DOOR, detail=detail)


def lock_down(store: Repository, key: str, by: str, detail: str) -> None:
    change(store, LOCKDOWN, key, Lockdown(by, iso(store.now.time)), detail)


def end_timed_holds(store: Repository, key: str) -> None:
    if (holds := holds_of(store, key)).by_output:
        change(store, HOLDS, key, Holds({}, holds.ended), None)


def forget(store: Repository, door: str) -> None:
    """No later door of that name may inherit what held this one open."""
    for kind in (HOLDS, SCHEDULED, OUTPUTS):
        if store.has(kind, key_of(door)):
            store.put_rule(kind, key_of(door), None)


def follow_ending(store: Repository, key: str, ended_before: str) -> None:
    """If this door has just been told to end its holds, cancel what is left of their hours."""
    if key == own_key(store) and holds_of(store, key).ended not in ("", ended_before):
        cancel_scheduled(store, scheduled_holds(store, key))


def cancel_scheduled(store: Repository, outputs: Container[str]) -> None:
    """Keep those outputs of this door locked for what is left of their schedules' present hours."""
    holds, rules = scheduled_holds(store, own_key(store)), store.rules()
    ends = {
        name: (hold.token, end_of_schedule(hold, rules, store.now, for_good=True))
        for name, hold in holds.items()
        if name in outputs
    }
    if ends:
        store.set_setting(CANCELLED, store.setting(CANCELLED) | ends)


def declare_outputs(store: Repository, outputs: tuple[Output, ...]) -> None:
    """Say what this door drives, so that commands here and at a desk can name it."""
    if outputs != outputs_of(store, key := own_key(store)):
        store.put_rule(OUTPUTS, key, outputs)


def note_arrival(store: Repository, output: str, day: date) -> None:
    store.set_setting(ARRIVALS, {**_unless_lost(store, ARRIVALS), output: day})


def plain_restriction(kind: str) -> object:
    """A value for one of RESTRICTIONS whose own is lost or cannot be read."""
    if kind == HOLIDAY:
        return Holiday(date.min, date.min)  # its key gives its days
    return BY_DAMAGE if kind == LOCKDOWN else True


def keep_only_own(store: Repository) -> None:
    """For a door that leaves its site. A lockdown of the site becomes its own."""
    key, lockdown = own_key(store), lockdown_of(store, SITE)
    for kind in KINDS:
        for other in store.names(kind):
            if other != key:
                store.drop(kind, other)
    if lockdown:
        store.set_value(LOCKDOWN, key, lockdown)


def rename(store: Repository, former: str, door: str) -> None:
    """What held for this door under one name holds under another. Nothing is shared."""
    for kind in KINDS:
        if key_of(former) != key_of(door) and (data := store.get(kind, key_of(former))):
            store.drop(kind, key_of(former))
            store.put(kind, key_of(door), data)


def _value(store: Repository, kind: str, key: str, of_type: Any) -> Any:
    with suppress(LostError):  # `doctor` reports it
        return store.value(kind, key, of_type)
    return None


def _unless_lost(store: Repository, setting: Setting[dict[str, date]]) -> Mapping[str, date]:
    with suppress(LostError):
        return store.setting(setting)
    return {}
