"""A command at a member of a site hears the others first, and tells them afterwards."""

from typing import TYPE_CHECKING

from fpedge.errors import FpedgeError, require_extra

if TYPE_CHECKING:
    from fpedge.store import Site

ADMINISTERING = ("enroll", "list", "delete", "people", "group", "schedule", "backup")


def catch_up(site: "Site") -> None:
    """For a desk, which has no service to keep it in step."""
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.errands import caught_up

        with caught_up(site, with_all=False):
            site.committed.clear()
    except FpedgeError as error:
        site.warn(f"{error} This desk goes by what it last heard.")


def pass_on_changes(site: "Site") -> None:
    """They stand here whatever happens."""
    from fpedge.store.people import standing_of

    with site.open() as store:
        if not standing_of(store).door:
            return
    try:
        require_extra("door", "a site", "paho")
        from fpedge.sync.confirmations import unconfirmed
        from fpedge.sync.errands import caught_up

        with caught_up(site) as peer, site.open() as store:
            waiting = {door for one in unconfirmed(store) for door in one.doors}
        if names := peer.own.roster.names(waiting):
            site.warn(f"not yet confirmed by {', '.join(names)}. See `fpedge site`.")
    except FpedgeError as error:
        site.warn(f"{error} The change has not reached the doors: run `fpedge site sync`.")
