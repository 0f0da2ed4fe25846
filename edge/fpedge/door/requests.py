"""What a command or a program needs, to ask something of a door from outside its service."""

from fpedge.access.model import MAIN
from fpedge.admin.command_socket import open_door, service_status
from fpedge.admin.locating import Named
from fpedge.admin.places import find_door, find_output
from fpedge.door.config import Config, load_config
from fpedge.errors import InputError, require_extra
from fpedge.store import Location, Repository, doors
from fpedge.store.settings import STANDING


def open_any_door(location: Location, output: str = MAIN, door: str | None = None) -> str:
    """Open this door once, or another of the site. Returns its name."""
    door, own = location.read(lambda store: (find_door(store, door), store.setting(STANDING).door))
    if door == own:
        open_door(location, output)
    else:
        require_extra("door", "a site", "paho")
        from fpedge.sync.operations import open_remotely

        open_remotely(location, door, output)
    return door


def config_of(named: Named) -> Config:
    """A file that was asked for must exist. The usual one need not."""
    if named.config or named.config_file.exists():
        return load_config(named.config_file)
    return Config()


def known_output(location: Location, named: Named, typed: str) -> str:
    """That output's name, if the store or the settings have it. Nothing is written."""
    if (name := typed.casefold()) == MAIN:
        return name
    try:
        return location.read(lambda store: find_output(store, typed, _own_door(store)))
    except InputError:
        if name not in (output.name for output in config_of(named).outputs()):
            raise
        return name


def learn_outputs(location: Location, named: Named) -> None:
    """A running service has told the store of the door's outputs. With none, its settings do."""
    if location.read(lambda store: store.setting(STANDING).desk) or service_status(location.folder):
        return
    if (config := config_of(named)).relays():
        with location.open(write=True) as store:
            doors.declare_outputs(store, config.outputs())


def _own_door(store: Repository) -> str | None:
    return None if (standing := store.setting(STANDING)).desk else standing.door
