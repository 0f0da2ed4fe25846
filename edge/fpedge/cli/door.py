"""`door`: its mode, and opening it with no finger."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from fpedge.access.model import MAIN
from fpedge.access.names import clean_name
from fpedge.cli.location import chosen_config, chosen_location, chosen_paths
from fpedge.cli.options import checked_by, config_option, json_option, store_option
from fpedge.cli.output import Output, Status

if TYPE_CHECKING:
    from fpedge.admin.door import DoorStatus
    from fpedge.store import Location

door_option = click.option(
    "--door", "name", metavar="NAME", callback=checked_by(clean_name), help="Of the site."
)
site_option = click.option("--site", "whole_site", is_flag=True, help="Every door of the site.")
output_option = click.option("--output", metavar="NAME", default=MAIN, show_default=True)


def _duration(text: str) -> float:
    from fpedge.admin.door import parse_duration

    return parse_duration(text)


@click.group(invoke_without_command=True)
@door_option
@store_option
@json_option
@click.pass_context
def door(context: click.Context, name: str | None) -> None:
    """Show the door's mode: normal, held or lockdown. Or open it, hold it, or lock it down.

    A desk shows every door of its site.
    """
    if context.invoked_subcommand is None:
        _show(context.obj, name)
    elif name:
        raise click.UsageError(f"Put --door after `{context.invoked_subcommand}`.")


def _command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    def add(function: Callable[..., Any]) -> click.Command:
        return door.command(name)(door_option(store_option(json_option(click.pass_obj(function)))))

    return add


@_command("open")
@output_option
def open_once(out: Output, name: str | None, output: str) -> None:
    """Open once, as for a courier. In a lockdown it exits 4."""
    from fpedge.access.model import name_in_a_sentence
    from fpedge.door.requests import open_any_door

    name = open_any_door(chosen_location(), output, name)
    fields = {"result": "opened", "door": name or None, "output": output.casefold()}
    out.result(fields, f"Opened {name_in_a_sentence(name, output.casefold())}.")


@_command()
@click.option(
    "--for", "seconds", metavar="TIME", callback=checked_by(_duration), help="As 30s, 10m or 2h."
)
@click.option("--schedule", metavar="NAME", callback=checked_by(clean_name), help="In its hours.")
@click.option("--unattended", is_flag=True, help="Even on a day when nobody has come.")
@click.option("--no-schedule", is_flag=True, help="Stop holding it on a schedule.")
@output_option
@config_option
def hold(
    out: Output,
    name: str | None,
    seconds: float | None,
    schedule: str | None,
    unattended: bool,
    no_schedule: bool,
    output: str,
) -> None:
    """Hold the door open for a time, or in a schedule's hours once someone has come that day."""
    from fpedge.admin import door as admin
    from fpedge.door.requests import learn_outputs

    if (seconds is not None) + bool(schedule) + no_schedule != 1 or unattended > bool(schedule):
        raise click.UsageError(
            "Give one of --for, --schedule and --no-schedule. --unattended is for --schedule."
        )
    learn_outputs(location := _location(), chosen_paths())
    if seconds is None:
        _report(out, admin.hold_on_schedule(location, schedule, unattended, output, name))
    else:
        _report(out, admin.hold(location, seconds, output, name))


@_command()
@site_option
def lockdown(out: Output, name: str | None, whole_site: bool) -> Status:
    """Admit only groups that pass a lockdown, and end every hold. The exit button still works.

    At a desk it is of the whole site, unless a door is named. Exits 4 while a door has not
    confirmed it.
    """
    from fpedge.admin import door as admin
    from fpedge.admin.site_sync import pass_on_changes

    click.get_current_context().meta["urgent"] = True
    admin.lock_down(location := _location(), whole_site, name)
    pass_on_changes(location)
    location.committed.clear()
    _report(out, status := admin.door_status(location, name))
    return Status.FAILURE if status.unconfirmed else Status.DONE


@_command()
@site_option
def normal(out: Output, name: str | None, whole_site: bool) -> None:
    """End a lockdown and every hold. A schedule holds it again from its next hours on."""
    from fpedge.admin import door as admin

    _report(out, status := admin.return_to_normal(location := _location(), whole_site, name))
    others = [one.door for one in admin.site_status(location) if one.mode == "lockdown"]
    if others and status.mode != "lockdown":
        out.warn(f"these stay locked down until you name each with --door: {', '.join(others)}")


@_command()
@click.argument("wanted", type=click.Choice(["on", "off"]))
@config_option
def pin(out: Output, name: str | None, wanted: str) -> None:
    """Have the door ask everyone for their PIN after their finger, or stop that."""
    from fpedge.admin import door as admin

    _report(out, status := admin.ask_for_pin(location := _location(), wanted == "on", name))
    if wanted == "on" and status.is_here and not chosen_config().keypad:
        out.warn("the settings have no `[keypad]`, so nobody can type one at the door. Add it.")
    if wanted == "on" and (count := admin.count_without_pin(location)):
        out.warn(f"{count} person(s) have no PIN, and are refused there. See `people set --pin`.")


def _show(out: Output, name: str | None) -> None:
    from fpedge.admin import door as admin

    _report(out, status := admin.door_status(location := chosen_location(), name))
    if status.is_desk:
        for one in admin.site_status(location):
            out.result(one.fields(), *([] if one.orders.whole_site else [one.describe()]))


def _location() -> Location:
    """A misspelt folder must not be locked down in the door's place."""
    chosen_location().read(lambda store: None)
    return chosen_location(create=True)


def _report(out: Output, status: DoorStatus) -> None:
    from fpedge.admin.command_socket import service_status

    out.result(status.fields(), status.describe())
    needs_service = status.mode != "normal" and status.is_here and not status.is_desk
    if needs_service and not service_status(folder := chosen_location().folder):
        out.warn(f"no service is running on {folder}, so no lock moves. Start `fpedge serve`.")
