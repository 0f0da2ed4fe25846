"""Know the door's outputs, for a command that names one."""

from typing import TYPE_CHECKING

from fpedge.cli.location import chosen_config

if TYPE_CHECKING:
    from fpedge.store import Location


def learn_outputs(location: Location) -> None:
    """A running service has told the store. With none, the settings file does."""
    from fpedge.door.command_socket import service_status
    from fpedge.store import doors
    from fpedge.store.settings import STANDING

    if location.read(lambda store: store.setting(STANDING).desk) or service_status(location.folder):
        return
    if (config := chosen_config()).relays():
        with location.open(write=True) as store:
            doors.declare_outputs(store, config.outputs())
