"""`schedule` and `group`: the hours and the doors that people share."""

import click

from fpedge.access.names import clean_name
from fpedge.cli.limit_options import any_hour_option, schedule_option
from fpedge.cli.location import chosen_location
from fpedge.cli.options import checked_by, json_option, store_option
from fpedge.cli.output import Output, table


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.argument("hours", nargs=-1)
@click.option("--delete", is_flag=True, help="Delete the schedule NAME.")
@store_option
@json_option
@click.pass_obj
def schedule(out: Output, name: str | None, hours: tuple[str, ...], delete: bool) -> None:
    """List the schedules, or give NAME its HOURS, in local time.

    For example: fpedge schedule cleaners "mon,thu 08:00-12:00; sat 22:00-02:00"
    """
    from fpedge.access.schedule import describe_hours
    from fpedge.admin.groups import delete_schedule, set_schedule

    if bool(hours) + delete != bool(name):
        raise click.UsageError("Give NAME with either HOURS or --delete, or nothing.")
    effects = []
    if name and delete:
        delete_schedule(chosen_location(), name)
    elif name:
        effects = set_schedule(chosen_location(create=True), name, " ".join(hours))
    with chosen_location().open() as store:
        found = store.rules().schedules.values()
    for one in found:
        out.result({"schedule": one.name, "hours": one.hours})
    rows = [[one.name, describe_hours(one.hours)] for one in found]
    out.text(*table(rows) or ["There is no schedule."], *effects)
    store.require_whole()


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option(
    "--door", "doors", multiple=True, metavar="NAME", help="Of the site; repeat it for more."
)
@click.option("--every-door", is_flag=True, help="Those that join later, too.")
@schedule_option
@any_hour_option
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
    delete: bool,
) -> None:
    """List the groups, or say at which doors and in which hours NAME's members may enter.

    What is not given stays.
    """
    from msgspec import UNSET

    from fpedge.access.description import describe_group
    from fpedge.admin.groups import delete_group, set_group

    where, when = bool(doors) + every_door, bool(schedule) + any_hour
    if max(where, when) + delete != bool(name):
        raise click.UsageError(
            "Give NAME with one of --door and --every-door, one of --schedule and --any-hour, or "
            "--delete; or nothing."
        )
    effects = []
    if name and delete:
        delete_group(chosen_location(), name)
    elif name:
        own = list(map(clean_name, doors)) if where else UNSET
        effects = set_group(chosen_location(create=True), name, own, schedule if when else UNSET)
    with chosen_location().open() as store:
        found = store.rules().groups.values()
    for one in found:
        out.result({"group": one.name, "doors": one.doors, "schedule": one.schedule})
    rows = [[one.name, describe_group(one)] for one in found]
    out.text(*table(rows) or ["There is no group."], *effects)
    store.require_whole()
