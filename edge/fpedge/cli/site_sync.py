"""A command at a member of a site hears the others first, and tells them afterwards."""

import logging
from typing import TYPE_CHECKING

from fpedge.errors import FpedgeError, require_extra

if TYPE_CHECKING:
    from fpedge.store import Location

ADMINISTERING = (
    *("enroll", "list", "delete", "people", "group", "schedule"),
    *("holiday", "door", "backup"),
)

logger = logging.getLogger(__name__)


def catch_up(location: Location) -> None:
    """Hear what has changed. It is for a desk, which has no service to keep it in step."""
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.operations import caught_up

        with caught_up(location, with_all=False):
            location.committed.clear()
    except FpedgeError as error:
        logger.warning("%s This desk goes by what it last heard.", error)


def pass_on_changes(location: Location) -> None:
    """Tell the other members. The changes stand here whatever happens."""
    from fpedge.store.settings import STANDING

    if not location.read(lambda store: store.setting(STANDING)).in_site:
        return
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.confirmations import UNCONFIRMED
        from fpedge.sync.operations import caught_up

        with caught_up(location) as peer, location.open() as store:
            waiting = {door for one in store.setting(UNCONFIRMED) for door in one.doors}
        if names := peer.own.member_list.names(waiting):
            logger.warning("not yet confirmed by %s. See `fpedge site`.", ", ".join(names))
    except FpedgeError as error:
        logger.warning("%s The change has not reached the doors: run `fpedge site sync`.", error)
