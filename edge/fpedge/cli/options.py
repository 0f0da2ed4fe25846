"""Options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from fpedge.access.names import clean_name
from fpedge.errors import InputError
from fpedge.imaging.resolution import choose_resolution
from fpedge.inference.backends import BACKENDS, VARIABLE, asking_for
from fpedge_sensors.errors import ReaderError

PATH = click.Path(path_type=Path, readable=False)  # an unreadable file is not wrong usage

Callback = Callable[[click.Context, click.Parameter, Any], Any]


def checked_by(check: Callable[[Any], Any]) -> Callback:
    """Pass a value through `check`, and report what that refuses as wrong usage."""

    def callback(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            return None if value is None else check(value)
        except (InputError, ReaderError) as error:
            raise click.BadParameter(str(error)) from error

    return callback


def _note_json(context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    context.obj.as_json |= wanted


def _note_progress(context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    context.obj.with_progress |= wanted


def _note_path(context: click.Context, parameter: click.Parameter, path: str | None) -> None:
    if path == "":  # an unset shell variable must not select the real store
        raise click.BadParameter("it is empty. Give a path.")
    if path is not None:
        context.meta[str(parameter.name)] = path


def _note_backend(context: click.Context, _parameter: click.Parameter, name: str | None) -> None:
    if name:
        context.with_resource(asking_for(VARIABLE, name))


def json_option[Command: Callable[..., Any]](command: Command) -> Command:
    """`--json`, and `--progress`, which only the help of `--json` mentions."""
    flag = partial(click.option, is_flag=True, expose_value=False)
    about = "One JSON object a line. With --progress, long jobs add lines of progress."
    command = flag("--progress", callback=_note_progress, hidden=True)(command)
    return flag("--json", callback=_note_json, help=about)(command)


name_argument = click.argument("name", callback=checked_by(clean_name))
store_option = click.option(
    "--store",
    metavar="FOLDER",
    expose_value=False,
    callback=_note_path,
    help="The store's folder.  [default: FPEDGE_STORE, or the user's data folder]",
)
config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_note_path,
    help="The door's settings.  [default: FPEDGE_CONFIG, or door.toml in the usual folder]",
)
backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", *BACKENDS]),
    expose_value=False,
    callback=_note_backend,
    help=f"What runs the networks.  [default: {VARIABLE}, or the fastest installed]",
)
dpi_option = click.option(
    "--dpi",
    type=float,
    callback=checked_by(lambda dpi: choose_resolution(dpi)[0]),
    help="The images' resolution, 250 to 1000.  [default: the file's own if plausible, or 500]",
)
