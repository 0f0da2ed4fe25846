"""The one function that says whether a person may pass a door."""

from enum import Enum
from typing import NamedTuple

from fpedge.access.model import (
    Credential,
    DoorState,
    Group,
    Moment,
    Person,
    Rules,
    groups_of,
    place_of,
)
from fpedge.access.schedule import covers


class Reason(Enum):
    """Why a door opens or stays locked. A refusal's value is what the log says."""

    ALLOWED = "allowed"
    SIGNAL_ONLY = "this finger only raises an event"
    NOT_THEIRS = "the finger or the PIN is not theirs"
    AWAITING_SITE = "this door was restored from a backup, and has not yet heard from its site"
    SUSPENDED = "suspended"
    UNREADABLE = "their limits cannot be read"
    EXPIRED = "expired"
    NOT_STARTED = "not yet started"
    NEEDS_FINGER = "a number and PIN alone do not let them in"
    OTHER_OUTPUT = "this finger is for another output"
    LOCKDOWN = "lockdown"
    OTHER_DOOR = "not at this door"
    TIME_UNKNOWN = "the time is unknown"
    OUTSIDE_SCHEDULE = "outside the schedule"
    NO_PIN = "a PIN is needed, and they have none"
    NEEDS_PIN = "a PIN is needed"


class Decision(NamedTuple):
    reason: Reason
    duress: bool  # raised whether or not the door opens

    @property
    def opens(self) -> bool:
        return self.reason is Reason.ALLOWED


def decide(
    person: Person, credential: Credential, rules: Rules, door: DoorState, now: Moment
) -> Decision:
    """Whether `person`, who has shown `credential`, may pass. Whatever is missing refuses."""
    if credential.person != person.key:
        return Decision(Reason.NOT_THEIRS, duress=False)
    refusal = (
        _by_standing(person, door, now)
        or _by_credential(person, credential, door)
        or _by_groups(person, credential, rules, door, now)
    )
    granted = Reason.SIGNAL_ONLY if credential.role == "signal" else Reason.ALLOWED
    return Decision(refusal or granted, duress=credential.role == "duress")


def asks_pin(person: Person, group: Group, rules: Rules) -> bool:
    """Whether entering by that group takes a PIN, at any door."""
    names = filter(None, (group.schedule, person.schedule))
    schedules = filter(None, (rules.schedules.get(name.casefold()) for name in names))
    return group.pin or any(schedule.pin for schedule in schedules)


def has_expired(person: Person, now: Moment) -> bool:
    return person.end is not None and (now.claimed or now.time) >= person.end


def _by_standing(person: Person, door: DoorState, now: Moment) -> Reason | None:
    if door.awaiting_site:
        return Reason.AWAITING_SITE
    if person.suspensions:
        return Reason.SUSPENDED
    if person.unreadable:
        return Reason.UNREADABLE
    if has_expired(person, now):
        return Reason.EXPIRED
    if person.start and now.time < person.start:
        return Reason.NOT_STARTED
    return None


def _by_credential(person: Person, credential: Credential, door: DoorState) -> Reason | None:
    if not (credential.finger or (person.pin_entry and credential.pin)):
        return Reason.NEEDS_FINGER
    return None if credential.output in door.outputs else Reason.OTHER_OUTPUT


def _by_groups(
    person: Person, credential: Credential, rules: Rules, door: DoorState, now: Moment
) -> Reason | None:
    """One group must do it all: pass any lockdown, at this place, in this hour."""
    groups = groups_of(person, rules.groups)
    if door.lockdown and not (groups := [group for group in groups if group.lockdown]):
        return Reason.LOCKDOWN
    here = [group for group in groups if group.includes(place_of(door.name, credential.output))]
    if not here:
        return Reason.OTHER_DOOR
    if not (in_hours := [group for group in here if not _by_schedule(group.schedule, rules, now)]):
        return _by_schedule(here[0].schedule, rules, now)
    if refusal := _by_schedule(person.schedule, rules, now):
        return refusal
    if not (door.asks_pin or all(asks_pin(person, group, rules) for group in in_hours)):
        return None
    if not person.pin:
        return Reason.NO_PIN
    return None if credential.pin else Reason.NEEDS_PIN


def _by_schedule(name: str | None, rules: Rules, now: Moment) -> Reason | None:
    if not name:
        return None
    if not now.trusted:
        return Reason.TIME_UNKNOWN
    schedule = rules.schedules.get(name.casefold())
    if schedule and covers(schedule.hours, rules.holidays, now.time):
        return None
    return Reason.OUTSIDE_SCHEDULE
