"""A store's single values: each one's name, type and default."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from fpedge.access.events import Event
from fpedge.access.model import DoorState

SETTING = "setting"
SETTINGS_FILE = "file"  # the kind of one from a backup, until it is written out
FAILURES = "failures"  # the kind of each reader's count of failed attempts
RECENT = "recent"  # the kind of those that every opening changes; their index is short


@dataclass(frozen=True)
class Setting[T]:
    name: str
    type: Any
    default: T
    kind: str = SETTING


class Standing(Struct, frozen=True):
    """A store's place in a site."""

    door: str = ""  # its name there, which groups still know it by once it has left
    desk: bool = False
    awaiting: bool = False  # it was restored from a backup, and has not heard the site since
    left: bool = False

    @property
    def in_site(self) -> bool:
        return bool(self.door) and not self.left

    @property
    def door_state(self) -> DoorState:
        return DoorState(self.door, self.awaiting)


MEMBERSHIP = "site"  # MessagePack, which `sync` reads
STANDING = Setting("standing", Standing, Standing())
ORIGIN: Setting[str | None] = Setting(
    "origin", str, None
)  # the name of the first store of its line
HAS_HELD_PEOPLE = Setting("has held people", bool, False)
# Damage is remembered until `doctor --repair`, since a card that fails once will again.
DAMAGE: Setting[list[str]] = Setting("mended damage", list[str], [])
PAIRED: Setting[list[str]] = Setting("paired readers", list[str], [])
CARRIED_TO: Setting[str | None] = Setting("carried to", str, None)  # a generation of networks

TRUST_CLOCK = Setting("trust the clock", bool, False)
LOG_DAYS = Setting("log days", int, 90)
# By key, for people whose last entry has left the log.
LAST_SEEN: Setting[dict[str, str]] = Setting("last seen", dict[str, str], {})
ALARM: Setting[Event | None] = Setting("alarm", Event | None, None)  # raised, until it is cleared
UNSENT_ALARMS: Setting[list[Event]] = Setting("unsent alarms", list[Event], [])

RECOVERY_KEY: Setting[str | None] = Setting("recovery key", str, None)
LAST_BACKUP: Setting[str | None] = Setting("last backup", str, None)
LAST_SCHEDULED_BACKUP: Setting[str | None] = Setting("last scheduled backup", str, None)

PASSWORD: Setting[tuple[str, str] | None] = Setting("owner's password", tuple[str, str], None)
CERTIFICATE: Setting[str | None] = Setting("certificate", str | None, None)
