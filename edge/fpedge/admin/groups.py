"""Make, change and delete groups and schedules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from fpedge.access.comparison import widens
from fpedge.access.description import describe_access
from fpedge.access.model import EVERYWHERE, Group, Schedule, describe_place, name_in_a_sentence
from fpedge.access.names import NOWHERE, clean_name
from fpedge.access.schedule import parse_schedule
from fpedge.admin.changes import require_schedule
from fpedge.admin.door import require_end
from fpedge.admin.places import door_names, find_place
from fpedge.errors import ConflictError, InputError, NotFoundError
from fpedge.store import Location, Repository
from fpedge.store.contents import GROUP, SCHEDULE
from fpedge.store.doors import key_of, scheduled_holds

SEPARATORS = ",;|"
MOST_DESCRIBED = 10  # people, of those whose access a change alters


def group_fields(group: Group) -> dict[str, Any]:
    """As programs see it."""
    fields = {"group": group.name, "doors": list(map(describe_place, group.doors))}
    return fields | {"schedule": group.schedule, "pin": group.pin, "lockdown": group.lockdown}


def schedule_fields(schedule: Schedule) -> dict[str, Any]:
    return {"schedule": schedule.name, "hours": schedule.hours, "pin": schedule.pin}


def set_group(
    location: Location,
    name: str,
    doors: Sequence[str] | UnsetType = UNSET,
    schedule: str | UnsetType | None = UNSET,
    pin: bool | UnsetType = UNSET,
    lockdown: bool | UnsetType = UNSET,
    check: Callable[[Group | None], None] = lambda _: None,
) -> list[str]:
    """No `doors` are every door. What is not given stays. Returns what its members may now do.

    `check` sees the group as it is, and may refuse.
    """
    if name.casefold() in (EVERYWHERE, NOWHERE) or set(name) & set(SEPARATORS):
        raise InputError(
            f"a group cannot be called {EVERYWHERE} or {NOWHERE}, or have {SEPARATORS} in its name."
        )
    with location.open(write=True) as store, _effects(store) as effects:
        check(before := store.value(GROUP, name.casefold(), Group))
        if doors is not UNSET:
            doors = tuple(dict.fromkeys(find_place(store, door) for door in doors))
        elif not before:
            raise InputError(
                f"there is no group {name}. Give a new one --door or --every-door.", "doors"
            )
        if schedule:
            require_schedule(store, schedule)
        given = {"doors": doors, "schedule": schedule, "pin": pin, "lockdown": lockdown}
        changes = {field: value for field, value in given.items() if value is not UNSET}
        store.save_group(replace(before or Group(name), name=name, **changes))
    return effects


def delete_group(
    location: Location, name: str, check: Callable[[Group | None], None] = lambda _: None
) -> None:
    with location.open(write=True) as store:
        if not store.has(GROUP, name.casefold()):
            raise NotFoundError(f"there is no group {name}. `fpedge group` lists them.")
        check(store.rules().groups.get(name.casefold()))
        for person in store.people():
            if name.casefold() in person.groups:
                raise ConflictError(f"{person.name} is in the group {name}. Take them out first.")
        store.delete_group(name)


def set_schedule(
    location: Location,
    name: str,
    hours: str | UnsetType = UNSET,
    check: Callable[[Schedule | None], None] = lambda _: None,
    pin: bool | UnsetType = UNSET,
) -> list[str]:
    """Returns what its people may now do. `check` sees the schedule as it is, and may refuse."""
    if hours is not UNSET:
        parse_schedule(hours)
        hours = " ".join(hours.strip().replace("\n", "; ").split())
    name = clean_name(name)
    with location.open(write=True) as store, _effects(store) as effects:
        check(before := store.rules().schedules.get(name.casefold()))
        if hours is UNSET:
            if not before:
                raise InputError(f"there is no schedule {name}. Give a new one its hours.", "hours")
            hours = before.hours
        if pin is UNSET:  # one that is lost may have asked for a PIN
            pin = before.pin if before else store.has(SCHEDULE, name.casefold())
        if held := _held_on(store, name):
            require_end(hours)
            effects.append(f"It holds {' and '.join(held)} open.")
        store.save_schedule(Schedule(name, hours, pin))
    return effects


def delete_schedule(
    location: Location, name: str, check: Callable[[Schedule | None], None] = lambda _: None
) -> None:
    with location.open(write=True) as store:
        if not store.has(SCHEDULE, name.casefold()):
            raise NotFoundError(f"there is no schedule {name}. `fpedge schedule` lists them.")
        check(store.rules().schedules.get(name.casefold()))
        if held := _held_on(store, name):
            raise ConflictError(f"the schedule {name} holds {held[0]} open. Stop that first.")
        for person in store.people():
            if (person.schedule or "").casefold() == name.casefold():
                raise ConflictError(f"{person.name} is on the schedule {name}. Change that first.")
        for group in store.rules().groups.values():
            if (group.schedule or "").casefold() == name.casefold():
                raise ConflictError(
                    f"the group {group.name} is on the schedule {name}. Change that first."
                )
        store.delete_schedule(name)


@contextmanager
def _effects(store: Repository) -> Iterator[list[str]]:
    """A list that, once the block has changed the rules, says whose access that altered."""
    lines, before = list[str](), store.rules()
    yield lines
    after, altered, wider = store.rules(), [], 0
    if after == before:
        return
    compared: dict[object, tuple[bool, bool]] = {}  # many people have the same limits
    for person in store.people():
        is_refused = bool(person.suspensions or person.unreadable)
        if (
            limits := (person.groups, person.schedule, bool(person.pin), is_refused)
        ) not in compared:
            compared[limits] = (
                widens(person, before, person, after),
                widens(person, after, person, before),
            )
        is_wider, is_narrower = compared[limits]
        if is_wider or is_narrower:
            altered.append(person)
            wider += is_wider
    if wider:
        lines.append(f"This widens the access of {wider} person(s).")
    lines += [describe_access(person, after, store.now) for person in altered[:MOST_DESCRIBED]]
    if len(altered) > MOST_DESCRIBED:
        lines.append(f"It changes the access of {len(altered) - MOST_DESCRIBED} more.")


def _held_on(store: Repository, schedule: str) -> list[str]:
    """The doors and outputs that it holds open."""
    return [
        name_in_a_sentence(door, output)
        for door in door_names(store)
        for output, hold in scheduled_holds(store, key_of(door)).items()
        if hold.schedule.casefold() == schedule.casefold()
    ]
