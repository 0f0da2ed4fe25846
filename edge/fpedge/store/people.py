"""What a person may do, apart from which fingers they have."""

import re
from dataclasses import dataclass, field
from typing import Literal

from fpedge.names import clean_name, person_key
from fpedge.store.contents import Store
from fpedge.store.vault import PERSON

SCHEDULE, GROUP = "schedule", "group"
MEMBERSHIP, STANDING = "site", "standing"  # settings
EVERYWHERE, NOWHERE = "everywhere", "none"  # the group that people start in, and no group at all
AWAITING = "this door was restored from a backup, and has not yet heard from its site"

Role = Literal["open", "duress", "signal"]


@dataclass(frozen=True)
class Access:
    disabled: bool = False
    until: str | None = None  # ISO 8601, in UTC
    schedule: str | None = None
    roles: dict[str, Role] = field(default_factory=dict)  # by finger
    groups: list[str] = field(default_factory=lambda: [EVERYWHERE])  # their keys, in order

    def role(self, finger: str) -> Role:
        return self.roles.get(finger, "open")


@dataclass(frozen=True)
class Group:
    name: str
    doors: list[str] = field(default_factory=list)  # with none named, every door
    schedule: str | None = None


@dataclass(frozen=True)
class Standing:
    door: str = ""  # its name in the site, if it is in one
    desk: bool = False
    awaiting: bool = False


def clean_groups(typed: str) -> list[str]:
    names = {person_key(clean_name(one)) for one in re.split(r"[,;|\n]", typed) if one.strip()}
    return sorted(names - {NOWHERE})


def standing_of(store: Store) -> Standing:
    return Standing(**store.fact(STANDING, {}))


def set_standing(store: Store, standing: Standing) -> None:
    store.keep(STANDING, vars(standing))


def access_of(store: Store, user: str) -> Access:
    return Access(**store.fact(person_key(user), {}, PERSON))


def set_access(store: Store, user: str, access: Access) -> None:
    store.keep(person_key(user), vars(access), PERSON)
