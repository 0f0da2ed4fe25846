"""`/groups`, `/schedules` and `/holidays`: where and when people may enter."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, convert
from msgspec.structs import replace

from fpedge.access import model
from fpedge.access.names import clean_name
from fpedge.access.schedule import EXAMPLE
from fpedge.admin import groups, holidays
from fpedge.errors import ConflictError, InputError, NotFoundError
from fpedge.store import Location, Repository
from fpedge.store.contents import GROUP, SCHEDULE
from fpedge.web.http_api.people import Deleted
from fpedge.web.http_api.problems import blaming, read_field
from fpedge.web.http_api.routes import Call, Input, Name, Routes, tag_of

Doors = Annotated[
    list[Name], Meta(max_length=100, description="Doors and outputs. None named means every one.")
]
Hours = Annotated[str, Meta(min_length=1, max_length=2000, examples=[EXAMPLE])]
Days = Annotated[
    str,
    Meta(
        description="A date, or a first and a last one.",
        examples=["2027-12-25", "2027-12-24..2027-12-26"],
    ),
]

routes = Routes()


class Group(Struct, frozen=True):
    """A group, as `fpedge group --json` gives it."""

    group: str
    doors: list[str]
    schedule: str | None
    pin: bool
    lockdown: Annotated[bool, Meta(description="Whether its members pass a lockdown.")]


class Groups(Struct, frozen=True):
    groups: list[Group]


class _GroupLimits(Input, frozen=True, kw_only=True):
    schedule: Name | UnsetType | None = UNSET
    pin: bool | UnsetType = UNSET
    lockdown: bool | UnsetType = UNSET


class NewGroup(_GroupLimits, frozen=True, kw_only=True):
    group: Name
    doors: Doors


class GroupChanges(_GroupLimits, frozen=True, kw_only=True):
    """What is not named stays as it is."""

    doors: Doors | UnsetType = UNSET
    every_door: Annotated[bool, Meta(description="Needed to empty a list of `doors`.")] = False


class Schedule(Struct, frozen=True):
    """A schedule, as `fpedge schedule --json` gives it."""

    schedule: str
    hours: str
    pin: bool


class Schedules(Struct, frozen=True):
    schedules: list[Schedule]


class NewSchedule(Input, frozen=True):
    schedule: Name
    hours: Hours
    pin: bool = False


class ScheduleChanges(Input, frozen=True):
    """What is not named stays as it is."""

    hours: Hours | UnsetType = UNSET
    pin: bool | UnsetType = UNSET


class Holiday(Struct, frozen=True):
    """A holiday, as `fpedge holiday --json` gives it."""

    holiday: str
    first: str
    last: str
    name: str | None


class Holidays(Struct, frozen=True):
    holidays: list[Holiday]


class NewHoliday(Input, frozen=True):
    holiday: Days
    name: Name | None = None


@routes.add("GET /groups")
def list_groups(call: Call) -> Groups:
    """List the groups."""
    found = _whole(call, lambda store: store.rules().groups.values())
    return Groups(convert(list(map(groups.group_fields, found)), list[Group]))


@routes.add("POST /groups", "people", "door", status=201, tagged=True)
def add_group(call: Call, body: NewGroup) -> Group:
    """Add a group."""
    name = read_field("group", clean_name, body.group)
    with blaming("group"):
        return _set_group(call, call.location(partial(_require_new, GROUP, name)), name, body)


@routes.add("GET /groups/{name}", tagged=True)
def get_group(call: Call, name: Name) -> Group:
    """Read one group."""
    call.tag = tag_of(group := call.location().read(partial(_group, name)))
    return convert(groups.group_fields(group), Group)


@routes.add("PATCH /groups/{name}", "people", "door", tagged=True)
def change_group(call: Call, name: Name, body: GroupChanges) -> Group:
    """Change a group."""
    name = call.location().read(partial(_group, name)).name

    def require_every_door_meant(store: Repository) -> None:
        if body.doors == [] and _group(name, store).doors and not body.every_door:
            raise InputError(
                "a group with no doors named opens every door. To mean that, add every_door.",
                "doors",
            )

    if body.every_door:
        if body.doors:
            raise InputError("give either doors or every_door.", "every_door")
        body = replace(body, doors=[])
    location = call.location(call.if_match(partial(_group, name)), require_every_door_meant)
    return _set_group(call, location, name, body)


@routes.add("DELETE /groups/{name}", "people", "door", tagged=True)
def delete_group(call: Call, name: Name) -> Deleted:
    """Delete a group that has no members."""
    groups.delete_group(call.location(call.if_match(partial(_group, name))), name)
    return Deleted("deleted")


@routes.add("GET /schedules")
def list_schedules(call: Call) -> Schedules:
    """List the schedules."""
    found = _whole(call, lambda store: store.rules().schedules.values())
    return Schedules(convert(list(map(groups.schedule_fields, found)), list[Schedule]))


@routes.add("POST /schedules", "people", "door", status=201, tagged=True)
def add_schedule(call: Call, body: NewSchedule) -> Schedule:
    """Add a schedule. Its hours are in the door's time zone."""
    name = read_field("schedule", clean_name, body.schedule)
    location = call.location(partial(_require_new, SCHEDULE, name))
    with blaming("hours"):
        groups.set_schedule(location, name, body.hours, pin=body.pin)
    return get_schedule(call, name)


@routes.add("GET /schedules/{name}", tagged=True)
def get_schedule(call: Call, name: Name) -> Schedule:
    """Read one schedule."""
    call.tag = tag_of(schedule := call.location().read(partial(_schedule, name)))
    return convert(groups.schedule_fields(schedule), Schedule)


@routes.add("PATCH /schedules/{name}", "people", "door", tagged=True)
def change_schedule(call: Call, name: Name, body: ScheduleChanges) -> Schedule:
    """Change a schedule."""
    read = call.location().read(partial(_schedule, name))

    location = call.location(call.if_match(partial(_schedule, name)))
    with blaming("hours"):
        groups.set_schedule(location, read.name, body.hours, pin=body.pin)
    return get_schedule(call, name)


@routes.add("DELETE /schedules/{name}", "people", "door", tagged=True)
def delete_schedule(call: Call, name: Name) -> Deleted:
    """Delete a schedule that nothing uses."""
    groups.delete_schedule(call.location(call.if_match(partial(_schedule, name))), name)
    return Deleted("deleted")


@routes.add("GET /holidays")
def list_holidays(call: Call) -> Holidays:
    """List the holidays, by date."""
    found = _whole(call, holidays.holidays_in)
    return Holidays(convert(list(map(holidays.holiday_fields, found)), list[Holiday]))


@routes.add("POST /holidays", "people", "door", status=201)
def add_holiday(call: Call, body: NewHoliday) -> Holiday:
    """Add a holiday, or give a name to one that is there."""
    name = read_field("name", clean_name, body.name) if body.name else ""
    with blaming("holiday"):
        holidays.add_holidays(call.location(), [new := holidays.parse_holiday(body.holiday, name)])
    kept = {holiday.key: holiday for holiday in holidays.list_holidays(call.location())}
    return convert(holidays.holiday_fields(kept.get(new.key, new)), Holiday)


@routes.add("DELETE /holidays/{holiday}", "people", "door")
def delete_holiday(call: Call, holiday: Days) -> Deleted:
    """Delete a holiday."""
    with blaming("holiday"):
        holidays.delete_holiday(call.location(), holiday)
    return Deleted("deleted")


def _set_group(call: Call, location: Location, name: str, body: NewGroup | GroupChanges) -> Group:
    doors, schedule = body.doors, body.schedule
    if doors:
        doors = [read_field("doors", clean_name, door) for door in doors]
    if schedule:
        schedule = read_field("schedule", clean_name, schedule)
    groups.set_group(location, name, doors, schedule, pin=body.pin, lockdown=body.lockdown)
    return get_group(call, name)


def _whole[T](call: Call, work: Callable[[Repository], T]) -> T:
    """A program must not take a list that damage has shortened for the whole one."""

    def read(store: Repository) -> T:
        found = work(store)
        store.require_whole()
        return found

    return call.location().read(read)


def _group(name: str, store: Repository) -> model.Group:
    return _rule(GROUP, model.Group, name, store)


def _schedule(name: str, store: Repository) -> model.Schedule:
    return _rule(SCHEDULE, model.Schedule, name, store)


def _rule[T](kind: str, of_type: type[T], name: str, store: Repository) -> T:
    if not (rule := store.value(kind, name.casefold(), of_type)):
        raise NotFoundError(f"there is no {kind} {name}. GET {kind}s lists them.", "name")
    return rule


def _require_new(kind: str, name: str, store: Repository) -> None:
    if store.has(kind, name.casefold()):
        raise ConflictError(f"there is already a {kind} {name}. Change it with PATCH.", kind)
