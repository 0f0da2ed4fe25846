"""`/door` and `/health`: run the door, and see how it is."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, convert

from fpedge import __version__
from fpedge.access.model import MAIN
from fpedge.access.modes import LONGEST_HOLD, Mode
from fpedge.admin import alarms
from fpedge.admin import door as admin
from fpedge.web.http_api.log import Entry, entry_of
from fpedge.web.http_api.problems import blaming
from fpedge.web.http_api.routes import Call, Input, Name, Routes, Time

routes = Routes()


class Output(Struct, frozen=True):
    output: str
    may_hold: bool
    held_until: Time | None
    schedule: str | None
    unattended: bool


class Door(Struct, frozen=True):
    """The door, as `fpedge door --json` gives it."""

    door: str | None
    mode: Mode
    until: Time | None
    by: str | None
    whole_site: bool
    unconfirmed: list[str]
    pin: bool
    outputs: list[Output]


class Opening(Input, frozen=True):
    output: Name = MAIN


class Opened(Struct, frozen=True):
    result: Literal["opened"]
    output: str


class Hold(Input, frozen=True):
    seconds: Annotated[float, Meta(ge=1, le=LONGEST_HOLD)]
    output: Name = MAIN


class Extent(Input, frozen=True):
    whole_site: bool = False


class Alarms(Struct, frozen=True):
    alarms: list[Entry]


class Health(Struct, frozen=True):
    """`problems` has each part of the service, with what is wrong with it or null."""

    ok: bool
    problems: dict[str, str | None]
    version: str


@routes.add("GET /door")
def get_door(call: Call) -> Door:
    """Read the door's mode."""
    return _shown(admin.door_status(call.location()))


@routes.add("POST /door/open", "door", queue="door")
def open_door(call: Call, body: Opening) -> Opened:
    """Open the door once."""
    with blaming("output"):
        call.service.controller.open_once(call.token.actor, body.output)
    return Opened("opened", body.output)


@routes.add("POST /door/hold", "door", queue="door")
def hold_door(call: Call, body: Hold) -> Door:
    """Hold the door open for a time."""
    with blaming("output"):
        return _shown(admin.hold(call.location(), body.seconds, body.output))


@routes.add("POST /door/lockdown", "door", queue="door")
def lock_down(call: Call, body: Extent) -> Door:
    """Refuse everyone but the groups that pass a lockdown."""
    return _shown(admin.lock_down(call.location(), body.whole_site))


@routes.add("POST /door/normal", "door", queue="door")
def return_to_normal(call: Call, body: Extent) -> Door:
    """End a lockdown, and every hold."""
    return _shown(admin.return_to_normal(call.location(), body.whole_site))


@routes.add("GET /door/alarms")
def list_alarms(call: Call) -> Alarms:
    """List the alarms that are raised."""
    return Alarms(list(map(entry_of, alarms.raised_alarms(call.location()))))


@routes.add("DELETE /door/alarms", "door", queue="door")
def clear_alarms(call: Call) -> Alarms:
    """Clear the alarms, and list those that were raised."""
    return Alarms(list(map(entry_of, alarms.clear_alarms(call.location()))))


@routes.add("GET /health")
def get_health(call: Call) -> Health:
    """See what is wrong with the service. The status is 200 even if something is."""
    problems = call.service.health.parts()
    return Health(not any(problems.values()), problems, __version__)


def _shown(status: admin.DoorStatus) -> Door:
    return convert(status.fields(), Door)
