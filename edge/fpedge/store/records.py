"""One enrolled finger, as it is before encryption."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field

from fpedge.names import same_name

PADDING = 1024  # records grow in steps of this, which hides the length of a name
VIEWS = ("templates", "mosaics", "learned")


@dataclass(frozen=True)
class Record:
    user: str
    finger: str
    enrolled: str  # ISO 8601, in UTC
    templates: tuple[bytes, ...] = field(repr=False)  # the enrolled impressions; never changed
    mosaics: tuple[bytes, ...] = field(default=(), repr=False)  # those, merged
    learned: tuple[bytes, ...] = field(default=(), repr=False)  # from matches, oldest first

    @property
    def enrolled_views(self) -> tuple[bytes, ...]:
        return self.templates + self.mosaics

    @property
    def views(self) -> tuple[bytes, ...]:
        return self.enrolled_views + self.learned

    def belongs_to(self, user: str) -> bool:
        return same_name(self.user, user)

    def to_bytes(self) -> bytes:
        text = json.dumps(vars(self), default=lambda data: b64encode(data).decode()).encode()
        return text + b" " * (-len(text) % PADDING)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        fields = json.loads(data)
        return cls(**fields | {key: tuple(map(b64decode, fields[key])) for key in VIEWS})
