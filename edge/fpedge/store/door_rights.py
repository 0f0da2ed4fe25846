"""What someone who only looks after people may not change: whatever runs the door."""

from msgspec.structs import replace

from fpedge.access.comparison import widens
from fpedge.access.model import Group, Person
from fpedge.access.modes import ScheduledHold
from fpedge.errors import ForbiddenError
from fpedge.store.contents import GROUP, SCHEDULED, Contents


def forbidden(what: str) -> ForbiddenError:
    return ForbiddenError(f"only someone who may run the door can {what}. Ask an owner.")


def check_group(store: Contents, key: str, after: Group | None) -> None:
    before = store.value(GROUP, key, Group)
    if any(group.lockdown for group in (before, after) if group):
        raise forbidden("change a group that passes a lockdown")


def check_schedule(store: Contents, key: str) -> None:
    if key in _schedules_that_run_the_door(store):
        raise forbidden("change a schedule that holds it open, or that passes a lockdown")


def check_holidays(store: Contents) -> None:
    if _schedules_that_run_the_door(store):
        raise forbidden("change holidays while a schedule holds it open, or passes a lockdown")


def check_person(store: Contents, before: Person | None, after: Person, enrols: bool) -> None:
    """Nobody may come to pass a lockdown, or to pass it further, in any name."""
    if not (passing := _lockdown_groups(store).keys() & after.groups):
        return
    if not (before and passing <= {*before.groups}):
        raise forbidden("add someone to a group that passes a lockdown")
    if enrols or (after.pin and after.pin != before.pin):
        raise forbidden(f"give {after.name}, who passes a lockdown, a finger or a PIN")
    kept, rules = before.with_fingers(store.fingers_of(after.key)), store.rules()
    has_other_fingers = (after.roles, after.outputs) != (kept.roles, kept.outputs)
    was, now = (replace(one, groups=tuple(passing)) for one in (before, after))
    # What is given to someone who is suspended takes effect when an owner resumes them.
    once_resumed = (replace(one, suspensions=frozenset()) for one in (was, now))
    pairs = (was, now), once_resumed
    if has_other_fingers or any(widens(old, rules, new, rules) for old, new in pairs):
        raise forbidden(f"widen the access of {after.name}, who passes a lockdown")


def _lockdown_groups(store: Contents) -> dict[str, Group]:
    return {key: group for key, group in store.all_of(GROUP, Group).items() if group.lockdown}


def _schedules_that_run_the_door(store: Contents) -> set[str]:
    doors = store.all_of(SCHEDULED, dict[str, ScheduledHold]).values()
    names: list[str | None] = [hold.schedule for holds in doors for hold in holds.values()]
    if groups := _lockdown_groups(store):
        names += [group.schedule for group in groups.values()]
        names += [person.schedule for person in store.people() if groups.keys() & person.groups]
    return {name.casefold() for name in names if name}
