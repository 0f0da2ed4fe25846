"""Which store, key and settings a command works on."""

import os
import pwd
import sys
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.relaying import ADMINISTERING, catch_up
from fpedge.errors import StoreError

if TYPE_CHECKING:
    from fpedge.door.config import Config
    from fpedge.places import Places
    from fpedge.store import Site, Store
    from fpedge.store.keys import Keys


def chosen_site(finish: bool = True) -> "Site":
    """With `finish`, a restore that was cut short is completed first, and a desk catches up."""
    context = click.get_current_context()
    if "site" not in context.meta:
        context.meta["site"] = site = _site(context)
        if finish:
            with suppress(StoreError, OSError):  # whatever opens the store next reports it
                _prepare(site, context.find_root().invoked_subcommand)
    chosen: Site = context.meta["site"]
    return chosen


def _prepare(site: "Site", command: str | None) -> None:
    from fpedge.store.people import standing_of
    from fpedge.store.site import UNPACKED

    with site.open() as store:
        unfinished, desk = store.names(UNPACKED), standing_of(store).desk
    if unfinished:
        site.finish_restoring()
    if desk and command in ADMINISTERING:
        catch_up(site)


def chosen_store(write: bool = False) -> AbstractContextManager["Store"]:
    return chosen_site().open(write)


def chosen_config() -> "Config":
    from fpedge.door.config import Config, load_config

    return load_config(path) if (path := _config_file()).exists() or _named("config") else Config()


def store_folder() -> Path:
    return _named("store") or _places().store


def share_reader_memory() -> None:
    """The service and the commands beside it must know the same passwords of modules."""
    from fpedge.places import Places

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


def _places() -> "Places":
    from fpedge.places import Places

    return Places.usual(bool(_named("store")))


def _config_file() -> Path:
    return _named("config") or _places().config


def _site(context: click.Context) -> "Site":
    from fpedge.store import Site
    from fpedge_sensors.memory import Memory

    if (data := _places().data).exists() and not (_named("store") or os.access(data, os.X_OK)):
        raise StoreError(f"the door's store in {data} is not yours to open. Use sudo.")
    share_reader_memory()
    settings = {"readers.json": Memory.path(), "door.toml": _config_file()}
    return Site(store_folder(), _keys(), settings, cache(context.obj.warn), operator())


def _keys() -> "Keys":
    from fpedge.store.keyring import CREDENTIAL, Keyring
    from fpedge.store.keys import Keys

    named, lent = _named("key_file"), os.environ.get("CREDENTIALS_DIRECTORY")
    if lent and not named and Path(lent, CREDENTIAL).exists():
        ring = Keyring(Path(lent, CREDENTIAL), lent=True)
    else:
        ring = Keyring(named or _places().keys)
    ask = partial(secret, "FPEDGE_PASSPHRASE", "The store's passphrase")
    return Keys(ring, ask, "passphrase" if os.environ.get("FPEDGE_PASSPHRASE") else "key")
