"""A command or a program at a member of a site hears the others first, and tells them afterwards.

Neither step raises. Each logs a warning if it falls short, and returns that too.
"""

import logging
from typing import TYPE_CHECKING

from fpedge.errors import FpedgeError, require_extra

if TYPE_CHECKING:
    from fpedge.store import Location

logger = logging.getLogger(__name__)


def catch_up(location: Location) -> str | None:
    """Hear what has changed. It is for a desk, which has no service to keep it in step."""
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.operations import caught_up

        with caught_up(location, with_all=False):
            location.committed.clear()
    except FpedgeError as error:
        return _warned(f"{error} This desk goes by what it last heard.")
    return None


def pass_on_changes(location: Location) -> str | None:
    """Tell the other members. The changes stand here whatever happens."""
    from fpedge.store.settings import STANDING

    if not location.read(lambda store: store.setting(STANDING)).in_site:
        return None
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.confirmations import UNCONFIRMED
        from fpedge.sync.operations import caught_up

        with caught_up(location) as peer, location.open() as store:
            waiting = {door for one in store.setting(UNCONFIRMED) for door in one.doors}
    except FpedgeError as error:
        return _warned(f"{error} The change has not reached the doors: run `fpedge site sync`.")
    if names := peer.own.member_list.names(waiting):
        return _warned(f"not yet confirmed by {', '.join(names)}. See `fpedge site`.")
    if peer.own.others and not peer.in_step() - {peer.own.id}:
        return _warned("no other member has the change yet. Run `fpedge site sync` later.")
    return None


def _warned(problem: str) -> str:
    logger.warning("%s", problem)
    return problem
