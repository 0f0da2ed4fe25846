"""A store's single values: each one's name, type and default."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from fpedge.access.events import Event
from fpedge.system.place import Place

SETTING = "setting"
SETTINGS_FILE = "file"  # the kind of one from a backup, until it is written out
FAILURES = "failures"  # the kind of each count of failed attempts or wrong PINs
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


class MqttIdentity(Struct, frozen=True):
    """Which door this is to an MQTT broker."""

    token: str  # no other door has it
    place: Place
    own_id: str  # ends in the token
    default_id: str
    wanted: str  # `mqtt.id` at the last start, or else the default
    claimed: str | None = None  # the wanted id that Home Assistant has known it by
    given_up: frozenset[str] = frozenset()  # ids that another door has, or may have
    upgrading: bool = False  # what the first release left under `claimed` may be its own
    taking: bool = False  # the owner says that `wanted` is no other door's any more

    @property
    def is_displaced(self) -> bool:
        return self.wanted in self.given_up

    @property
    def id(self) -> str:
        return self.own_id if self.is_displaced else self.wanted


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
ALARMS: Setting[dict[str, Event]] = Setting("alarms", dict[str, Event], {})  # raised; by kind
UNSENT_ALARMS: Setting[list[Event]] = Setting("unsent alarms", list[Event], [])

MQTT_IDENTITY: Setting[MqttIdentity | None] = Setting("mqtt identity", MqttIdentity, None)
# Where a store of the first release was migrated. A backup of that release does not say.
MIGRATED_AT: Setting[Place | None] = Setting("migrated at", Place, None)

RECOVERY_KEY: Setting[str | None] = Setting("recovery key", str, None)
LAST_BACKUP: Setting[str | None] = Setting("last backup", str, None)
LAST_SCHEDULED_BACKUP: Setting[str | None] = Setting("last scheduled backup", str, None)

PASSWORD: Setting[tuple[str, str] | None] = Setting("owner's password", tuple[str, str], None)
CERTIFICATE: Setting[str | None] = Setting("certificate", str | None, None)
