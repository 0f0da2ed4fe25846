"""One enrolled finger, as it is before encryption."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field

from fpedge.names import same_name

PADDING = 1024  # records grow in steps of this, which hides the length of a name


@dataclass(frozen=True)
class Record:
    user: str
    finger: str
    enrolled: str  # ISO 8601, in UTC
    templates: tuple[bytes, ...] = field(repr=False)

    def belongs_to(self, user: str) -> bool:
        return same_name(self.user, user)

    def to_bytes(self) -> bytes:
        templates = [b64encode(template).decode() for template in self.templates]
        text = json.dumps({**vars(self), "templates": templates}).encode()
        return text + b" " * (-len(text) % PADDING)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        fields = json.loads(data)
        return cls(**{**fields, "templates": tuple(map(b64decode, fields["templates"]))})
