"""The home page: the door's state, what needs attention, and who came lately."""

from typing import NamedTuple

from flask import g, render_template
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.events import Event, Kind
from fpedge.admin.door import door_status
from fpedge.store import Location, Repository, log
from fpedge.web.attention import Concern, concerns
from fpedge.web.owner import for_enrollers, owner, shared

LATELY = 8  # entries
AT_THE_DOOR = log.Filter(
    events=(
        *(Kind.OPENED, Kind.RELOCKED, Kind.DENIED, Kind.UNKNOWN, Kind.WRONG_PIN, Kind.SIGNAL),
        *(Kind.DURESS, Kind.FORCED, Kind.HELD_OPEN, Kind.BELL),
    )
)


class Overview(NamedTuple):
    concerns: list[Concern]
    lately: list[Event]


@owner.get("/")
@for_enrollers
def home() -> Reply:
    peer, is_owner = shared().service.syncing.peer, g.session.account.is_owner
    overview = shared().remembered(_overview, peer and peer.in_step())
    return render_template(
        "home.html",
        status=shared().remembered(door_status, shared().service.controller.mode),
        concerns=[one for one in overview.concerns if is_owner or not one.for_owners],
        lately=overview.lately if is_owner else None,
    )


@owner.get("/more")
@for_enrollers
def more() -> Reply:
    return render_template("more.html")


def _overview(location: Location) -> Overview:
    def read(store: Repository) -> Overview:
        return Overview(
            concerns(store, shared().service.syncing.peer),
            log.page(store, AT_THE_DOOR, LATELY).events,
        )

    return location.read(read)
