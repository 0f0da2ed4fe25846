"""What someone who only looks after people may not change: whatever runs the door."""

from fpedge.access.model import Group, Person, groups_of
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
    """Nobody new may come to pass a lockdown, in their own name or in another's."""
    if not (enrols or after.pin or after.groups != (before.groups if before else ())):
        return
    groups = groups_of(after, store.all_of(GROUP, Group))
    if not (passing := {group.name.casefold() for group in groups if group.lockdown}):
        return
    if not (before and passing <= {*before.groups}):
        raise forbidden("add someone to a group that passes a lockdown")
    if enrols or (after.pin and after.pin != before.pin) or after.pin_entry > before.pin_entry:
        raise forbidden(f"give {after.name}, who passes a lockdown, a finger or a PIN")


def _schedules_that_run_the_door(store: Contents) -> set[str]:
    doors = store.all_of(SCHEDULED, dict[str, ScheduledHold]).values()
    names = [hold.schedule for holds in doors for hold in holds.values()]
    names += [g.schedule for g in store.all_of(GROUP, Group).values() if g.lockdown and g.schedule]
    return {name.casefold() for name in names}
