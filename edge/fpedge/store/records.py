"""One enrolled finger, as it is before encryption."""

import json
from dataclasses import dataclass, field

FINGER = "finger"  # the kind of entry
HEADING_BYTES = 1024
# What a view of each format takes, so that a record's size says nothing of its finger.
VIEW_BYTES = {1: 2048, 2: 4096}
FORMAT_AT = 4  # the byte of a template that gives its format
VIEWS = ("templates", "mosaics", "carried", "learned")


@dataclass(frozen=True)
class Record:
    person: str  # their key; in what the first release wrote, their name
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
        return record_key(self.person, self.finger)

    @property
    def views(self) -> tuple[bytes, ...]:
        return self.templates + self.mosaics + self.carried + self.learned

    def to_bytes(self) -> bytes:
        heading = {"user": self.person, "finger": self.finger, "enrolled": self.enrolled}
        heading |= {"proxy": self.proxy.hex(), "consent": self.consent}
        sizes = {part: [len(view) for view in getattr(self, part)] for part in VIEWS}
        line = json.dumps({**heading, **sizes}, ensure_ascii=False).encode() + b"\n"
        views = (view.ljust(VIEW_BYTES[view[FORMAT_AT]], b"\0") for view in self.views)
        return b" " * (-len(line) % HEADING_BYTES) + line + b"".join(views)

    @classmethod
    def from_bytes(cls, data: bytes) -> Record:
        return read_record(data)[0]


def read_record(data: bytes) -> tuple[Record, bytes]:
    """The record with which `data` begins, and what follows it."""
    at = data.index(b"\n") + 1
    fields = json.loads(data[:at])
    views: dict[str, tuple[bytes, ...]] = dict.fromkeys(VIEWS, ())
    for part in VIEWS:
        for size in fields[part]:
            views[part] += (data[at : at + size],)
            at += VIEW_BYTES[int.from_bytes(data[at + FORMAT_AT : at + FORMAT_AT + 1], "big")]
    person = fields.pop("user")
    return Record(person, **fields | views | {"proxy": bytes.fromhex(fields["proxy"])}), data[at:]


def record_key(person: str, finger: str) -> str:
    return f"{finger} of {person}"


def owner_of(key: str) -> tuple[str, str]:
    """The person's key, and the finger."""
    finger, _, person = key.partition(" of ")
    return person, finger
