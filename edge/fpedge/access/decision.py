"""The one function that says whether a person may pass a door."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from fpedge.access.model import (
    Credential,
    DoorState,
    Group,
    Moment,
    Person,
    Schedule,
    groups_of,
)
from fpedge.access.schedule import covers


class Reason(Enum):
    """Why a door opens or stays locked. A refusal's value is what the log says."""

    ALLOWED = "allowed"
    SIGNAL_ONLY = "this finger only raises an event"
    NOT_THEIRS = "the credential is someone else's"
    AWAITING_SITE = "this door was restored from a backup, and has not yet heard from its site"
    SUSPENDED = "disabled"
    UNREADABLE = "their limits cannot be read"
    EXPIRED = "expired"
    NOT_STARTED = "not yet started"
    OTHER_DOOR = "not at this door"
    TIME_UNKNOWN = "the time is unknown"
    OUTSIDE_SCHEDULE = "outside the schedule"


class Decision(NamedTuple):
    reason: Reason
    duress: bool  # raised whether or not the door opens

    @property
    def opens(self) -> bool:
        return self.reason is Reason.ALLOWED


def decide(
    person: Person,
    credential: Credential,
    groups: Mapping[str, Group],
    schedules: Mapping[str, Schedule],
    door_state: DoorState,
    now: Moment,
) -> Decision:
    """Whether `person`, who has shown `credential`, may pass. Whatever is missing refuses."""
    if credential.person != person.key:
        return Decision(Reason.NOT_THEIRS, duress=False)
    refusal = (
        _by_standing(person, door_state, now)
        or _by_groups(groups_of(person, groups), schedules, door_state, now)
        or _by_schedule(person.schedule, schedules, now)
    )
    granted = Reason.SIGNAL_ONLY if credential.role == "signal" else Reason.ALLOWED
    return Decision(refusal or granted, duress=credential.role == "duress")


def has_expired(person: Person, now: Moment) -> bool:
    return person.end is not None and (now.claimed or now.time) >= person.end


def _by_standing(person: Person, door_state: DoorState, now: Moment) -> Reason | None:
    if door_state.awaiting_site:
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


def _by_groups(
    groups: list[Group], schedules: Mapping[str, Schedule], door_state: DoorState, now: Moment
) -> Reason | None:
    here = [group for group in groups if group.includes(door_state.name)]
    if not here:
        return Reason.OTHER_DOOR
    refusals = [_by_schedule(group.schedule, schedules, now) for group in here]
    return refusals[0] if all(refusals) else None


def _by_schedule(name: str | None, schedules: Mapping[str, Schedule], now: Moment) -> Reason | None:
    if not name:
        return None
    if not now.trusted:
        return Reason.TIME_UNKNOWN
    schedule = schedules.get(name.casefold())
    return None if schedule and covers(schedule.hours, now.time) else Reason.OUTSIDE_SCHEDULE
