"""Which store, key and settings a command works on."""

import os
import sys
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.errors import StoreError

if TYPE_CHECKING:
    from fpedge.store import Site, Store
    from fpedge.store.keys import Keys


def chosen_site(finish: bool = True) -> "Site":
    """With `finish`, a restore that was cut short is completed first."""
    context = click.get_current_context()
    if "site" not in context.meta:
        context.meta["site"] = site = _site(context)
        if finish:
            with suppress(StoreError, OSError):  # whatever opens the store next reports it
                site.finish_restoring()
    chosen: Site = context.meta["site"]
    return chosen


def chosen_store(write: bool = False) -> AbstractContextManager["Store"]:
    return chosen_site().open(write)


def _site(context: click.Context) -> "Site":
    import platformdirs

    from fpedge.store import Site
    from fpedge_sensors.memory import Memory

    named = context.meta.get("store") or os.environ.get("FPEDGE_STORE")
    folder = Path(named or platformdirs.user_data_path("fpedge") / "store").expanduser()
    return Site(folder, _keys(), {"readers.json": Memory.path()}, cache(context.obj.warn))


def _keys() -> "Keys":
    import platformdirs

    from fpedge.store.keyring import CREDENTIAL, Keyring
    from fpedge.store.keys import Keys

    named, lent = os.environ.get("FPEDGE_KEY_FILE"), os.environ.get("CREDENTIALS_DIRECTORY")
    if lent and not named and Path(lent, CREDENTIAL).exists():
        ring = Keyring(Path(lent, CREDENTIAL), lent=True)
    else:
        ring = Keyring(Path(named or platformdirs.user_config_path("fpedge") / "keys").expanduser())
    ask = partial(secret, "FPEDGE_PASSPHRASE", "The store's passphrase")
    return Keys(ring, ask, "passphrase" if os.environ.get("FPEDGE_PASSPHRASE") else "key")


def secret(variable: str, what: str, twice: bool = False) -> str:
    """From the environment, or else typed; never an argument, which other users can see."""
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise StoreError(f"{what.lower()} is needed. Set {variable}, or use a terminal.")
    return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))
