"""What a person may do, apart from which fingers they have."""

from dataclasses import dataclass, field
from typing import Literal

from fpedge.names import person_key
from fpedge.store.contents import Store

PERSON, SCHEDULE = "person", "schedule"

Role = Literal["open", "duress", "signal"]


@dataclass(frozen=True)
class Access:
    disabled: bool = False
    until: str | None = None  # ISO 8601, in UTC
    schedule: str | None = None
    roles: dict[str, Role] = field(default_factory=dict)  # by finger

    def role(self, finger: str) -> Role:
        return self.roles.get(finger, "open")


def access_of(store: Store, user: str) -> Access:
    return Access(**store.fact(person_key(user), {}, PERSON))


def set_access(store: Store, user: str, access: Access) -> None:
    store.keep(person_key(user), vars(access), PERSON)
