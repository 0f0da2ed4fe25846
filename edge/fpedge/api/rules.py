"""The groups, schedules and holidays of an open store."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET, UnsetType

from fpedge.access.model import Group, Rules, Schedule
from fpedge.admin import groups
from fpedge.api import arguments
from fpedge.api.connection import Connection
from fpedge.errors import InputError
from fpedge.store import Repository


class Groups:
    """At which doors, and in which hours, their members may enter."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[Group]:
        return iter(_rules(self._connection).groups.values())

    def set(
        self,
        name: str,
        *,
        doors: Iterable[str] | UnsetType = UNSET,
        every_door: bool = False,
        schedule: str | UnsetType | None = UNSET,
    ) -> list[str]:
        """Make or change a group; what is not given stays. Returns whose access that alters."""
        name, places = arguments.name(name), _places(doors, arguments.flag(every_door))
        if schedule is not UNSET:
            schedule = arguments.optional(arguments.name, schedule)
        with self._connection.changing() as location:
            return groups.set_group(location, name, places, schedule)

    def delete(self, name: str) -> None:
        """It must have no members."""
        with self._connection.changing() as location:
            groups.delete_group(location, arguments.name(name))


class Schedules:
    """Weekly hours, in local time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[Schedule]:
        return iter(_rules(self._connection).schedules.values())

    def set(self, name: str, hours: str) -> list[str]:
        """Give it hours such as "mon-fri 08:00-18:00". Returns whose access that alters."""
        with self._connection.changing() as location:
            return groups.set_schedule(location, arguments.name(name), arguments.text(hours))

    def delete(self, name: str) -> None:
        """Nothing may be using it."""
        with self._connection.changing() as location:
            groups.delete_schedule(location, arguments.name(name))


def _rules(connection: Connection) -> Rules:
    def whole(store: Repository) -> Rules:
        rules = store.rules()
        store.require_whole()
        return rules

    with connection.reading() as location:
        return location.read(whole)


def _places(doors: Iterable[str] | UnsetType, every_door: bool) -> list[str] | UnsetType:
    """To the store no door is every door, which a list that came out empty must not become."""
    if doors is UNSET:
        return [] if every_door else UNSET
    places = list(map(arguments.name, arguments.texts(doors)))
    if every_door or not places:
        raise InputError("give a group either one or more doors, or every_door=True.")
    return places
