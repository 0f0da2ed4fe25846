"""The groups, schedules and holidays of an open store."""

from collections.abc import Iterable, Iterator
from datetime import date

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from fpedge.access.model import Group, Holiday, Rules, Schedule, describe_place
from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.admin import groups, holidays
from fpedge.api import arguments
from fpedge.api.connection import Connection
from fpedge.errors import InputError, LostError
from fpedge.store import Repository


class Groups:
    """At which doors, and in which hours, their members may enter."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[Group]:
        for group in _rules(self._connection).groups.values():
            yield replace(group, doors=tuple(map(describe_place, group.doors)))

    def set(
        self,
        name: str,
        *,
        doors: Iterable[str] | UnsetType = UNSET,
        every_door: bool = False,
        schedule: str | UnsetType | None = UNSET,
        pin: bool | UnsetType = UNSET,
        lockdown: bool | UnsetType = UNSET,
    ) -> list[str]:
        """Make or change a group; what is not given stays. Returns whose access that alters."""
        name, places = arguments.name(name), _places(doors, arguments.flag(every_door))
        if schedule is not UNSET:
            schedule = arguments.optional(arguments.name, schedule)
        with self._connection.changing() as location:
            return groups.set_group(location, name, places, schedule, _flag(pin), _flag(lockdown))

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

    def set(self, name: str, hours: str, *, pin: bool | UnsetType = UNSET) -> list[str]:
        """Give it hours such as "mon-fri 08:00-18:00". Returns whose access that alters."""
        name, hours = arguments.name(name), arguments.text(hours)
        with self._connection.changing() as location:
            return groups.set_schedule(location, name, hours, pin=_flag(pin))

    def delete(self, name: str) -> None:
        """Nothing may be using it."""
        with self._connection.changing() as location:
            groups.delete_schedule(location, arguments.name(name))


class Holidays:
    """Days on which schedules are shut, unless their hours name `holidays`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[Holiday]:
        if LOST_HOLIDAYS in _rules(self._connection).holidays:
            raise LostError(holidays.UNKNOWN)
        return iter(holidays.list_holidays(self._connection.location))

    def add(self, first: date | str, last: date | str | None = None, *, name: str = "") -> Holiday:
        """One day, or every day from `first` to `last`."""
        holiday = holidays.parse_holiday(_days(first, last), arguments.text(name))
        with self._connection.changing() as location:
            holidays.add_holidays(location, [holiday])
        return holiday

    def delete(self, first: date | str, last: date | str | None = None) -> None:
        """Name it by the days with which it was added."""
        with self._connection.changing() as location:
            holidays.delete_holiday(location, _days(first, last))


def _days(first: date | str, last: date | str | None) -> str:
    return "..".join(map(arguments.as_typed, [first] if last is None else [first, last]))


def _flag(value: bool | UnsetType) -> bool | UnsetType:
    return value if value is UNSET else arguments.flag(value)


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
