"""People, their credentials, and the groups and schedules that say where and when they enter."""

from collections.abc import Collection, Mapping
from datetime import date, datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

EVERYWHERE = "everywhere"  # the built-in group: every door, at any hour
MAIN = "main"  # the output that a door has even if it has no other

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
    outputs: dict[str, str] = {}  # by finger; one that is absent opens its reader's
    pin: str | None = None  # its hash
    pin_entry: bool = False  # their number and PIN will do, with no finger

    @property
    def id(self) -> str:
        return self.member_id or generated_id(self.key)

    def with_fingers(self, fingers: Collection[str]) -> Person:
        """Without the role or the output of any other finger."""
        roles = {finger: role for finger, role in self.roles.items() if finger in fingers}
        outputs = {finger: name for finger, name in self.outputs.items() if finger in fingers}
        return replace(self, roles=roles, outputs=outputs)

    def credential(self, finger: str | None, output: str = MAIN, pin: bool = False) -> Credential:
        """`output` is what the reader or the keypad opens, unless the finger chooses another."""
        role, output = self.roles.get(finger or "", "open"), self.outputs.get(finger or "", output)
        return Credential(self.key, finger, role, output, pin)


class Credential(Struct, frozen=True):
    """What someone shows at a door."""

    person: str  # their key
    finger: str | None  # None if they typed their number instead
    role: Role
    output: str = MAIN  # that it asks for
    pin: bool = False  # they have typed their PIN, and it was right


class Group(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Lets its members in at some doors, in some hours. Its key is its name, case-folded."""

    name: str
    doors: tuple[str, ...] = ()  # as `place_of` gives them; with none, every door and output
    schedule: str | None = None
    pin: bool = False  # it asks for one after the finger
    lockdown: bool = False  # it lets its members in during one

    def includes(self, door: str) -> bool:
        return not self.doors or door.casefold() in map(str.casefold, self.doors)


class Schedule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Weekly hours, as they were typed. Its key is its name, case-folded."""

    name: str
    hours: str
    pin: bool = False  # whoever enters by it is asked for one after the finger


class Holiday(Struct, frozen=True):
    """Days on which schedules are shut, unless they name `holidays`."""

    first: date
    last: date
    name: str = ""

    @property
    def key(self) -> str:
        """It begins with the first day and ends with the last, so that deciding needs no more."""
        return str(self.first) if self.first == self.last else f"{self.first}..{self.last}"


class DoorState(Struct, frozen=True):
    """The door at which someone stands."""

    name: str = ""  # as groups know it
    awaiting_site: bool = False  # what it holds is from a backup, and may be out of date
    lockdown: bool = False
    asks_pin: bool = False
    outputs: tuple[str, ...] = (MAIN,)


class Moment(NamedTuple):
    """The time on the wall. If it is not trusted, the true time is no earlier."""

    time: datetime
    trusted: bool
    claimed: datetime | None = None  # a later time, by a clock that is not believed


class Rules(NamedTuple):
    """Groups and schedules by key, and the keys of holidays."""

    groups: Mapping[str, Group]
    schedules: Mapping[str, Schedule]
    holidays: Collection[str] = ()


def generated_id(key: str) -> str:
    """The id of someone who has no member id. Its letter keeps a spreadsheet from rounding it."""
    return f"p{key[:10]}"


def place_of(door: str, output: str) -> str:
    """What groups call an output. A door that is in no site has an empty name."""
    return door if output == MAIN else f"{door}/{output}"


def describe_place(place: str) -> str:
    """As an owner types it."""
    return place.removeprefix("/") or MAIN


def name_in_a_sentence(door: str, output: str = MAIN) -> str:
    return place_of(door, output).removeprefix("/") or "the door"


def groups_of(person: Person, groups: Mapping[str, Group]) -> list[Group]:
    """Their groups that exist. One that is missing gives nothing."""
    found = (Group(key) if key == EVERYWHERE else groups.get(key) for key in person.groups)
    return [group for group in found if group]
