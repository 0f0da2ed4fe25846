"""Compare two states of a person's access, at every door and every hour."""

from functools import lru_cache
from itertools import product

from fpedge.access.decision import asks_pin
from fpedge.access.model import Person, Rules, groups_of
from fpedge.access.schedule import WEEK, weekly_minutes

YES_AND_NO = (False, True)
# Every minute of four weeks: with and without a holiday that day, and the day before.
# One bit more is for when the time is unknown.
ANY_HOUR = (2 << 4 * WEEK) - 1
ANY_OTHER_DOOR = "\0"


def widens(before: Person, old_rules: Rules, after: Person, new_rules: Rules) -> bool:
    """Whether `after` may enter at some door and time, or in some way, that `before` may not."""
    if after.suspensions or after.unreadable:
        return False
    groups = groups_of(before, old_rules.groups) + groups_of(after, new_rules.groups)
    doors = {ANY_OTHER_DOOR, *(door for group in groups for door in group.doors)}
    cases = product(doors, YES_AND_NO, YES_AND_NO)
    minutes = {case: _minutes(after, new_rules, *case) for case in cases}
    if not any(minutes.values()):
        return False
    if before.suspensions or before.unreadable:
        return True
    if before.start and (not after.start or after.start < before.start):
        return True
    if before.end and (not after.end or after.end > before.end):
        return True
    if after.pin and (not before.pin or after.pin_entry > before.pin_entry):
        return True  # any door may ask for a PIN
    return any(now & ~_minutes(before, old_rules, *case) for case, now in minutes.items())


def _minutes(person: Person, rules: Rules, door: str, lockdown: bool, types_pin: bool) -> int:
    """A bit for each minute in which they may pass `door`."""
    allowed = 0
    for group in groups_of(person, rules.groups):
        lacks_pin = asks_pin(person, group, rules) and not (types_pin and person.pin)
        if group.includes(door) and (group.lockdown or not lockdown) and not lacks_pin:
            allowed |= _on_schedule(group.schedule, rules)
    return allowed & _on_schedule(person.schedule, rules)


def _on_schedule(name: str | None, rules: Rules) -> int:
    if not name:
        return ANY_HOUR
    schedule = rules.schedules.get(name.casefold())
    return _four_weeks(schedule.hours) if schedule else 0


@lru_cache(maxsize=256)
def _four_weeks(hours: str) -> int:
    weeks = (weekly_minutes(hours, *flags) for flags in product(YES_AND_NO, YES_AND_NO))
    return sum(week << number * WEEK for number, week in enumerate(weeks))
