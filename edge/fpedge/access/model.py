"""People, their credentials, and the groups and schedules that say where and when they enter."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

EVERYWHERE = "everywhere"  # the built-in group: every door, at any hour

Role = Literal["open", "duress", "signal"]
# Who made a suspension: an owner, a roster's cell, or a whole list that left the person out.
Suspension = Literal["hand", "roster", "absence"]


class Person(Struct, frozen=True, omit_defaults=True):
    """Someone who may hold fingers. They exist before their first one, and after their last."""

    key: str  # private; it never changes
    name: str  # only a label
    groups: tuple[str, ...] = ()  # their keys, in order
    member_id: str | None = None  # the owner's own number for them
    start: datetime | None = None
    end: datetime | None = None
    schedule: str | None = None
    suspensions: frozenset[Suspension] = frozenset()
    roles: dict[str, Role] = {}  # by finger; one that is absent opens
    unreadable: tuple[str, ...] = ()  # limits that are damaged, or of a later release

    @property
    def id(self) -> str:
        return self.member_id or generated_id(self.key)

    def credential(self, finger: str) -> Credential:
        return Credential(self.key, finger, self.roles.get(finger, "open"))


class Credential(Struct, frozen=True):
    """What someone shows at a door."""

    person: str  # their key
    finger: str
    role: Role


class Group(Struct, frozen=True, forbid_unknown_fields=True):
    """Lets its members in at some doors, in some hours. Its key is its name, case-folded."""

    name: str
    doors: tuple[str, ...] = ()  # with none named, every door
    schedule: str | None = None

    def includes(self, door: str) -> bool:
        return not self.doors or door.casefold() in map(str.casefold, self.doors)


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    """Weekly hours, as they were typed. Its key is its name, case-folded."""

    name: str
    hours: str


class DoorState(Struct, frozen=True):
    """The door at which someone stands."""

    name: str = ""  # as groups know it
    awaiting_site: bool = False  # what it holds is from a backup, and may be out of date


class Moment(NamedTuple):
    """The time on the wall. If it is not trusted, the true time is no earlier."""

    time: datetime
    trusted: bool
    claimed: datetime | None = None  # a later time, by a clock that is not believed


class Rules(NamedTuple):
    """Groups and schedules, by key."""

    groups: Mapping[str, Group]
    schedules: Mapping[str, Schedule]


def generated_id(key: str) -> str:
    """The id of someone who has no member id. Its letter keeps a spreadsheet from rounding it."""
    return f"p{key[:10]}"


def groups_of(person: Person, groups: Mapping[str, Group]) -> list[Group]:
    """Their groups that exist. One that is missing gives nothing."""
    found = (Group(key) if key == EVERYWHERE else groups.get(key) for key in person.groups)
    return [group for group in found if group]
