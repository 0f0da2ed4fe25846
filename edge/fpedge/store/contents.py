"""What a store holds: fingers, and small facts beside them."""

import json
from dataclasses import dataclass
from typing import Any

from fpedge.errors import InputError, LostError
from fpedge.names import person_key
from fpedge.store.records import Record, owner_of
from fpedge.store.vault import Vault

FINGER, SETTING, NETWORKS, TRACES = "finger", "setting", "networks", "traces"
DAMAGE = "mended damage"  # kept until `doctor --repair`, since a card that fails once will again


@dataclass(frozen=True)
class Contents:
    records: dict[str, Record]  # by key
    lost: list[str]  # keys whose records fail authentication in both files; they match nobody

    def owned_by(self, user: str, finger: str | None = None) -> dict[str, Record]:
        return {key: r for key, r in self.records.items() if is_of(key, user, finger)}

    def require_owned_by(self, user: str, finger: str | None = None) -> dict[str, Record]:
        if owned := self.owned_by(user, finger):
            return owned
        self.require_whole()
        raise not_enrolled(user, finger)

    def require_whole(self) -> None:
        if self.lost:
            raise LostError(
                f"these records are damaged or were tampered with: {', '.join(self.lost)}. "
                "Restore a backup, enrol them again, or run `fpedge delete --damaged`."
            )


class Store(Vault):
    actor = ""  # whom the log names for a change

    def read(self) -> Contents:
        self.count_rows()
        contents = Contents({}, [])
        for key in self.names(FINGER):
            try:
                contents.records[key] = Record.from_bytes(self.get(FINGER, key) or b"")
            except LostError:
                contents.lost.append(key)
        return contents

    def record(self, key: str) -> Record | None:
        data = self.get(FINGER, key)
        return Record.from_bytes(data) if data else None

    def add(self, record: Record) -> None:
        """In place of any earlier record of that person's finger."""
        self.put(FINGER, record.key, record.to_bytes())

    def fact(self, name: str, default: Any = None, kind: str = SETTING) -> Any:
        data = self.get(kind, name)
        return default if data is None else json.loads(data)

    def keep(self, name: str, fact: Any, kind: str = SETTING) -> None:
        self.put(kind, name, json.dumps(fact).encode())


def is_of(key: str, user: str, finger: str | None = None) -> bool:
    person, which = owner_of(key)
    return person == person_key(user) and finger in (None, which)


def not_enrolled(user: str, finger: str | None = None) -> InputError:
    missing = f"the {finger} of {user}" if finger else user
    return InputError(f"{missing} is not enrolled. `fpedge list` shows who is.")
