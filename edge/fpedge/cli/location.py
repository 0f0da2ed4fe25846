"""Which store, key and settings a command works on."""

import os
import pwd
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.site_sync import ADMINISTERING, catch_up
from fpedge.errors import StoreError

if TYPE_CHECKING:
    from fpedge.door.config import Config
    from fpedge.store import Location
    from fpedge.store.engine.keys import Keys
    from fpedge.system.paths import Places


def chosen_location(create: bool = False) -> Location:
    """`create` is for commands that add something. To others a misspelt folder is an error."""
    context = click.get_current_context()
    if "location" not in context.meta:
        context.meta["location"] = location = _location()
        if (command := context.find_root().invoked_subcommand) != "restore":
            with suppress(StoreError, OSError):  # whatever opens the store next reports it
                _prepare(location, command in ADMINISTERING and not context.meta.get("urgent"))
    chosen: Location = context.meta["location"]
    return replace(chosen, if_absent="create") if create else chosen


def _prepare(location: Location, may_wait: bool) -> None:
    """Complete a restore that was cut short, and have a desk catch up with its site."""
    from fpedge.store.settings import SETTINGS_FILE, STANDING

    unfinished, standing = location.read(
        lambda store: (store.names(SETTINGS_FILE), store.setting(STANDING))
    )
    if unfinished:
        from fpedge.admin.restore import write_settings_files

        write_settings_files(location)
    if standing.desk and may_wait:
        catch_up(location)


def chosen_config() -> Config:
    from fpedge.door.config import Config, load_config

    return load_config(path) if (path := _config_file()).exists() or _named("config") else Config()


def store_folder() -> Path:
    return _named("store") or _places().store


def other_stores() -> set[Path]:
    """The folders of those that this device's settings serve, where another one is named."""
    from fpedge.system.paths import Places

    usual = [Places.usual().store]
    if named := os.environ.get("FPEDGE_STORE"):
        usual.append(Path(named).expanduser())
    return {one.resolve() for one in usual} - {store_folder().resolve()}


def share_reader_memory() -> None:
    """The service and the commands beside it must know the same passwords of modules."""
    from fpedge.system.paths import Places

    if _places() == Places.system():
        os.environ.setdefault("FPEDGE_READERS_FILE", str(_places().readers))


def operator() -> str:
    with suppress(KeyError):
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return f"user {os.getuid()}"


def secret(variable: str, what: str, twice: bool = False) -> str:
    """From the environment, or else typed; never an argument, which other users can see."""
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise StoreError(f"{what.lower()} is needed. Set {variable}, or use a terminal.")
    return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))


def _named(what: str) -> Path | None:
    given = click.get_current_context().meta.get(what) or os.environ.get(f"FPEDGE_{what.upper()}")
    return Path(given).expanduser() if given else None


def _places() -> Places:
    from fpedge.system.paths import Places

    return Places.usual(bool(_named("store")))


def _config_file() -> Path:
    return _named("config") or _places().config


def _location() -> Location:
    from fpedge.store import Location
    from fpedge.sync import open_ledger
    from fpedge_sensors.memory import Memory

    if (data := _places().data).exists() and not (_named("store") or os.access(data, os.X_OK)):
        raise StoreError(f"the door's store in {data} is not yours to open. Use sudo.")
    share_reader_memory()
    settings = {"readers.json": Memory.path(), "door.toml": _config_file()}
    return Location(
        store_folder(),
        _keys(),
        settings,
        operator(),
        if_absent="error" if _named("store") else "empty",
        sharing=open_ledger,
    )


def _keys() -> Keys:
    from fpedge.store.engine.keyring import CREDENTIAL, Keyring
    from fpedge.store.engine.keys import Keys

    named, lent = _named("key_file"), os.environ.get("CREDENTIALS_DIRECTORY")
    if lent and not named and Path(lent, CREDENTIAL).exists():
        ring = Keyring(Path(lent, CREDENTIAL), lent=True)
    else:
        ring = Keyring(named or _places().keys)
    ask = partial(secret, "FPEDGE_PASSPHRASE", "The store's passphrase")
    return Keys(ring, ask, "passphrase" if os.environ.get("FPEDGE_PASSPHRASE") else "key")
