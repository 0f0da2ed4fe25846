"""A person's access, in plain words."""

from fpedge.access.dates import describe_end, describe_start
from fpedge.access.decision import asks_pin, has_expired
from fpedge.access.model import (
    EVERYWHERE,
    Group,
    Moment,
    Person,
    Rules,
    Schedule,
    Suspension,
    describe_place,
    groups_of,
)
from fpedge.access.schedule import describe_hours

SUSPENSIONS: dict[Suspension, str] = {
    "hand": "suspended",
    "roster": "suspended by a roster",
    "absence": "suspended as absent from a roster",
}
ROLES = {"duress": "opens and raises a silent alarm", "signal": "only raises an event"}


def list_limits(person: Person) -> str:
    """Each of their limits in a few words, for a table or the log."""
    parts = [words for by, words in SUSPENSIONS.items() if by in person.suspensions]
    if person.unreadable:
        parts.append(f"refused, with unreadable limits ({', '.join(person.unreadable)})")
    if person.groups != (EVERYWHERE,):
        parts.append(f"in {' + '.join(person.groups) or 'no group'}")
    parts += _dates(person)
    if person.schedule:
        parts.append(f"on schedule {person.schedule}")
    parts += [f"{finger} for {role}" for finger, role in person.roles.items()]
    parts += [f"{finger} for {output}" for finger, output in person.outputs.items()]
    if person.pin_entry and person.pin:
        parts.append("by number and PIN too")
    return ", ".join(parts) or "always"


def describe_access(person: Person, rules: Rules, now: Moment) -> str:
    """Where and when they may enter, or why they may not, as a sentence or two."""
    if refusal := _refusal(person, rules, now):
        return f"{person.name} may not enter: {refusal}."
    groups = groups_of(person, rules.groups)
    if EVERYWHERE in person.groups:
        groups = [Group(EVERYWHERE), *(group for group in groups if group.lockdown)]
    parts = [", or ".join(_where_and_when(group, person, rules) for group in groups)]
    if person.schedule:
        parts.append(f"only {_hours(person.schedule, rules)}")
    more = [f"Their {finger} {ROLES[role]}." for finger, role in person.roles.items()]
    more += [f"Their {finger} opens {output}." for finger, output in person.outputs.items()]
    if person.pin_entry and person.pin:
        more.append(f"They may type their number, {person.id}, and their PIN instead of a finger.")
    if EVERYWHERE in person.groups and any(own.pin for own in groups_of(person, rules.groups)):
        more.append(f"No group of theirs can ask for a PIN while they are in {EVERYWHERE} too.")
    if not person.pin and any(asks_pin(person, group, rules) for group in groups):
        more.append("They have no PIN yet, so they are refused wherever one is asked for.")
    sentence = f"{person.name} may enter {', '.join(parts + _dates(person))}."
    return " ".join([sentence, *more])


def describe_group(group: Group) -> str:
    parts = [", ".join(map(describe_place, group.doors)) or "every door"]
    parts.append(f"on schedule {group.schedule}" if group.schedule else "at any hour")
    if group.pin:
        parts.append("with a PIN")
    if group.lockdown:
        parts.append("even in a lockdown")
    return "; ".join(parts)


def describe_schedule(schedule: Schedule) -> str:
    """As it was typed."""
    return f"{schedule.hours}, with a PIN" if schedule.pin else schedule.hours


def _refusal(person: Person, rules: Rules, now: Moment) -> str | None:
    for by, words in SUSPENSIONS.items():
        if by in person.suspensions:
            return f"they are {words}"
    if person.unreadable:
        return f"some of their limits cannot be read ({', '.join(person.unreadable)})"
    if person.end and has_expired(person, now):
        return f"their access lasted until {describe_end(person.end)}"
    if not groups_of(person, rules.groups):
        return "they are in no group"
    return None


def _where_and_when(group: Group, person: Person, rules: Rules) -> str:
    parts = [f"at {' and '.join(map(describe_place, group.doors)) or 'every door'}"]
    if group.schedule:
        parts.append(_hours(group.schedule, rules))
    elif not person.schedule:
        parts.append("at any hour")
    if asks_pin(person, group, rules):
        parts.append("with a PIN")
    if group.lockdown:
        parts.append("even in a lockdown")
    return " ".join(parts)


def _hours(name: str, rules: Rules) -> str:
    schedule = rules.schedules.get(name.casefold())
    return f"on schedule {name} ({describe_hours(schedule.hours) if schedule else 'missing'})"


def _dates(person: Person) -> list[str]:
    parts = []
    if person.start:
        parts.append(f"from {describe_start(person.start)}")
    if person.end:
        parts.append(f"until {describe_end(person.end)}")
    return parts
