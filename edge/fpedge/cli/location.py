"""Which store, key and settings a command works on."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.admin.locating import Named, prepare
from fpedge.admin.locating import operator as operator
from fpedge.admin.site_sync import catch_up
from fpedge.errors import StoreError
from fpedge.system.paths import Places

if TYPE_CHECKING:
    from fpedge.door.config import Config
    from fpedge.store import Location

ADMINISTERING = (  # the commands before which a desk catches up with its site
    *("enroll", "list", "delete", "people", "group", "schedule"),
    *("holiday", "door", "backup"),
)


def chosen_location(create: bool = False) -> Location:
    """`create` is for commands that add something. To others a misspelt folder is an error."""
    context = click.get_current_context()
    if "location" not in context.meta:
        ask = partial(secret, "FPEDGE_PASSPHRASE", "The store's passphrase")
        context.meta["location"] = location = chosen_paths().location(ask)
        if location.folder == Places.system().store:
            from fpedge.system.swap import lock_memory

            with suppress(OSError):  # keeps the key and images out of swap, as root may
                lock_memory()
        command = context.find_root().invoked_subcommand
        with suppress(StoreError, OSError):  # whatever opens the store next reports it
            if command in ADMINISTERING and not context.meta.get("urgent"):
                prepare(location, if_desk=catch_up)
            elif command != "restore":
                prepare(location)
    chosen: Location = context.meta["location"]
    return replace(chosen, if_absent="create") if create else chosen


def chosen_config() -> Config:
    from fpedge.door.requests import config_of

    return config_of(chosen_paths())


def store_folder() -> Path:
    return chosen_paths().store_folder


def other_stores() -> set[Path]:
    """The folders of those that this device's settings serve, where another one is named."""
    usual = [Places.usual().store]
    if in_environment := Named.of().store:
        usual.append(in_environment)
    return {one.resolve() for one in usual} - {store_folder().resolve()}


def share_reader_memory() -> None:
    chosen_paths().share_reader_memory()


def secret(variable: str, what: str, twice: bool = False) -> str:
    """From the environment, or else typed; never an argument, which other users can see."""
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise StoreError(f"{what.lower()} is needed. Set {variable}, or use a terminal.")
    return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))


def chosen_paths() -> Named:
    given = click.get_current_context().meta
    return Named.of(given.get("store"), given.get("config"), given.get("key_file"))
