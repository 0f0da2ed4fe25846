"""Compare two states of a person's access, at every door and every hour."""

from fpedge.access.model import Person, Rules, groups_of
from fpedge.access.schedule import WEEK, weekly_minutes

ANY_HOUR = (2 << WEEK) - 1  # every minute of the week, and a bit for when the time is unknown


def widens(before: Person, old_rules: Rules, after: Person, new_rules: Rules) -> bool:
    """Whether `after` may enter at some door and time at which `before` may not."""
    if after.suspensions or after.unreadable:
        return False
    groups = groups_of(before, old_rules.groups) + groups_of(after, new_rules.groups)
    doors = {"", *(door for group in groups for door in group.doors)}  # "" stands for any other
    minutes = {door: _minutes(after, new_rules, door) for door in doors}
    if not any(minutes.values()):
        return False
    if before.suspensions or before.unreadable:
        return True
    if before.start and (not after.start or after.start < before.start):
        return True
    if before.end and (not after.end or after.end > before.end):
        return True
    return any(now & ~_minutes(before, old_rules, door) for door, now in minutes.items())


def _minutes(person: Person, rules: Rules, door: str) -> int:
    """A bit for each minute of the week in which they may pass `door`."""
    allowed = 0
    for group in groups_of(person, rules.groups):
        if group.includes(door):
            allowed |= _on_schedule(group.schedule, rules)
    return allowed & _on_schedule(person.schedule, rules)


def _on_schedule(name: str | None, rules: Rules) -> int:
    if not name:
        return ANY_HOUR
    schedule = rules.schedules.get(name.casefold())
    return weekly_minutes(schedule.hours) if schedule else 0
