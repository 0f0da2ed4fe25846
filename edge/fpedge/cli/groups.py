"""`schedule` and `group`: the hours and the doors that people share."""

import click

from fpedge.access.names import clean_name
from fpedge.cli.limit_options import any_hour_option, schedule_option
from fpedge.cli.location import chosen_location, chosen_paths
from fpedge.cli.options import checked_by, json_option, store_option
from fpedge.cli.output import Output, table

pin_option = click.option("--pin/--no-pin", default=None, help="Ask for a PIN after the finger.")


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.argument("hours", nargs=-1)
@click.option("--delete", is_flag=True, help="Delete the schedule NAME.")
@pin_option
@store_option
@json_option
@click.pass_obj
def schedule(
    out: Output, name: str | None, hours: tuple[str, ...], delete: bool, pin: bool | None
) -> None:
    """List the schedules, or give NAME its HOURS, in local time.

    For example: fpedge schedule cleaners "mon,thu 08:00-12:00; sat,holidays 22:00-02:00"
    """
    from msgspec import UNSET

    from fpedge.access.schedule import describe_hours
    from fpedge.admin.groups import delete_schedule, schedule_fields, set_schedule

    if (bool(hours) or pin is not None) + delete != bool(name):
        raise click.UsageError("Give NAME with HOURS or --pin, or with --delete; or nothing.")
    effects = []
    if name and delete:
        delete_schedule(chosen_location(), name)
    elif name:
        given, asks = " ".join(hours) if hours else UNSET, UNSET if pin is None else pin
        effects = set_schedule(chosen_location(create=True), name, given, pin=asks)
    with chosen_location().open() as store:
        found = store.rules().schedules.values()
    for one in found:
        out.result(schedule_fields(one))
    rows = [[one.name, describe_hours(one.hours), "with a PIN" if one.pin else ""] for one in found]
    out.text(*table(rows) or ["There is no schedule."], *effects)
    store.require_whole()


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option(
    "--door",
    "doors",
    multiple=True,
    metavar="NAME",
    help="A site's door, or an output; repeat it for more.",
)
@click.option("--every-door", is_flag=True, help="Those that join later, too.")
@schedule_option
@any_hour_option
@pin_option
@click.option("--lockdown/--no-lockdown", default=None, help="Let its members in during one.")
@click.option("--delete", is_flag=True, help="Delete the group NAME.")
@store_option
@json_option
@click.pass_obj
def group(
    out: Output,
    name: str | None,
    doors: tuple[str, ...],
    every_door: bool,
    schedule: str | None,
    any_hour: bool,
    pin: bool | None,
    lockdown: bool | None,
    delete: bool,
) -> None:
    """List the groups, or say at which doors and in which hours NAME's members may enter.

    What is not given stays.
    """
    from msgspec import UNSET

    from fpedge.access.description import describe_group
    from fpedge.admin.groups import delete_group, group_fields, set_group

    where, when = bool(doors) + every_door, bool(schedule) + any_hour
    if max(where, when, pin is not None, lockdown is not None) + delete != bool(name):
        raise click.UsageError(
            "Give NAME with one of --door and --every-door, one of --schedule and --any-hour, "
            "--pin or --lockdown; or with --delete; or nothing."
        )
    effects = []
    if name and delete:
        delete_group(chosen_location(), name)
    elif name:
        own = list(map(clean_name, doors)) if where else UNSET
        asks, passes = (UNSET if flag is None else flag for flag in (pin, lockdown))
        location = chosen_location(create=True)
        if doors:
            from fpedge.door.requests import learn_outputs

            learn_outputs(location, chosen_paths())
        effects = set_group(location, name, own, schedule if when else UNSET, asks, passes)
    with chosen_location().open() as store:
        found = store.rules().groups.values()
    for one in found:
        out.result(group_fields(one))
    rows = [[one.name, describe_group(one)] for one in found]
    out.text(*table(rows) or ["There is no group."], *effects)
    store.require_whole()
