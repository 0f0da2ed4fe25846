"""One enrolled finger, as it is before encryption."""

import json
from dataclasses import dataclass, field

from fpedge.names import person_key, same_name

HEADING_BYTES = 1024
VIEW_BYTES = 2048  # every view takes this much, so that a record's size says nothing of its finger
VIEWS = ("templates", "mosaics", "carried", "learned")


@dataclass(frozen=True)
class Record:
    user: str
    finger: str
    enrolled: str  # ISO 8601, in UTC
    templates: tuple[bytes, ...] = field(repr=False)  # the enrolled impressions; never changed
    mosaics: tuple[bytes, ...] = field(default=(), repr=False)  # those, merged
    carried: tuple[bytes, ...] = field(default=(), repr=False)  # over to newer networks
    learned: tuple[bytes, ...] = field(default=(), repr=False)  # from matches, oldest first
    proxy: bytes = field(default=b"", repr=False)  # its HFOM; never part of a match
    consent: str = ""

    @property
    def key(self) -> str:
        return f"{self.finger} of {person_key(self.user)}"

    @property
    def trusted_views(self) -> tuple[bytes, ...]:
        """Those that may open the door alone, and vouch for others."""
        return self.templates + self.mosaics + self.carried

    @property
    def views(self) -> tuple[bytes, ...]:
        return self.trusted_views + self.learned

    def belongs_to(self, user: str) -> bool:
        return same_name(self.user, user)

    def summary(self) -> dict[str, str | int]:
        return {
            "user": self.user,
            "finger": self.finger,
            "impressions": len(self.templates),
            "learned": len(self.learned),
            "enrolled": self.enrolled,
        }

    def to_bytes(self) -> bytes:
        sizes = {part: [len(view) for view in getattr(self, part)] for part in VIEWS}
        heading = json.dumps(vars(self) | sizes | {"proxy": self.proxy.hex()}, ensure_ascii=False)
        line = heading.encode() + b"\n"
        views = (view.ljust(VIEW_BYTES, b"\0") for view in self.views)
        return b" " * (-len(line) % HEADING_BYTES) + line + b"".join(views)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        end = data.index(b"\n")
        fields, starts = json.loads(data[:end]), iter(range(end + 1, len(data), VIEW_BYTES))
        views = {
            part: tuple(data[at : at + n] for n, at in zip(fields[part], starts, strict=False))
            for part in VIEWS
        }
        return cls(**fields | views | {"proxy": bytes.fromhex(fields["proxy"])})


def owner_of(key: str) -> tuple[str, str]:
    """The person's key, and the finger."""
    finger, _, person = key.partition(" of ")
    return person, finger
