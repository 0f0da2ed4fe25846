"""The rules that a door of the first release would ignore."""

from fpedge.access.schedule import names_holidays
from fpedge.store import Repository, doors


def newer_rules(store: Repository) -> str:
    """Those that the store has, in words; empty if it has none."""
    people, (groups, schedules, holidays) = store.people(), store.rules()
    has = {
        "start dates": any(person.start for person in people),
        "fingers' outputs": any(person.outputs for person in people),
        "PINs": any(g.pin for g in groups.values()) or any(s.pin for s in schedules.values()),
        "holidays": holidays or any(names_holidays(one.hours) for one in schedules.values()),
        "lockdowns": doors.lockdown_of(store, doors.SITE)
        or any(g.lockdown for g in groups.values()),
    }
    return " or ".join(rule for rule, is_used in has.items() if is_used)
