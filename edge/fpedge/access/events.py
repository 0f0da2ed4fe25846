"""What happens at a door or to its store, as the log keeps it."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict

from fpedge.access.dates import iso
from fpedge.access.model import MAIN, Moment, Person


class Kind(StrEnum):
    """The kinds of event."""

    OPENED = "opened"
    RELOCKED = "relocked"  # the rest of an image did not bear out the part that had opened
    VERIFIED = "verified"  # `verify` would have let them in; it moves no lock
    SIGNAL = "signal"
    DURESS = "duress"
    DENIED = "denied"
    UNKNOWN = "unknown"
    PAUSED = "paused"
    HELD_OPEN = "held_open"
    FORCED = "forced"
    BELL = "bell"
    WRONG_PIN = "wrong_pin"
    RETRIES = "retries"  # someone keeps being asked to try again
    FALLING = "falling"  # a finger's scores are
    MODE = "mode"  # the door itself has gone into one
    FAULT = "fault"
    MENDED = "mended"
    STARTED = "started"
    STOPPED = "stopped"
    ADDED = "added"
    RENAMED = "renamed"
    ENROLLED = "enrolled"
    DELETED = "deleted"
    ACCESS = "access"
    SCHEDULE = "schedule"
    GROUP = "group"
    HOLIDAY = "holiday"
    DOOR = "door"  # a hold, a lockdown or a door's rule was set or ended
    TOKEN = "token"
    ACCOUNT = "account"
    PAIRED = "paired"
    PAGE = "page"
    EXPORTED = "exported"
    ERASED = "erased"
    BACKED_UP = "backed_up"
    RESTORED = "restored"
    ROTATED = "rotated"
    REPAIRED = "repaired"
    MODEL = "model"
    SITE = "site"


SIGHTINGS = frozenset({Kind.OPENED, Kind.VERIFIED, Kind.SIGNAL, Kind.DENIED})


class Event(Struct, frozen=True, array_like=True, gc=False):
    """One entry of the log."""

    event: Kind
    time: str  # ISO 8601, in UTC
    certain: bool  # of the time
    user: str | None = None  # their name
    finger: str | None = None
    where: str | None = None  # the door and its reader, or who made a change
    detail: str | None = None
    number: int = 0  # given when it is written
    person: str | None = None  # their key, by which the entry follows a rename
    output: str | None = None  # unless it is the main one

    @classmethod
    def at(
        cls,
        now: Moment,
        kind: Kind,
        person: Person | None = None,
        finger: str | None = None,
        where: str | None = None,
        detail: str | None = None,
        output: str = MAIN,
    ) -> Event:
        name, key = (person.name, person.key) if person else (None, None)
        known = iso(now.time), now.trusted, name, finger, where, detail
        return cls(kind, *known, person=key, output=None if output == MAIN else output)

    def fields(self) -> dict[str, object]:
        """As programs see it."""
        return {name: value for name, value in asdict(self).items() if name != "person"}
