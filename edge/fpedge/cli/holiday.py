"""`holiday`: the days on which schedules are shut."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.errors import FpedgeError, InputError

if TYPE_CHECKING:
    from fpedge.access.model import Holiday


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def holiday(context: click.Context) -> None:
    """List the holidays. On one, a schedule is shut unless its hours name `holidays`."""
    if context.invoked_subcommand is not None:
        return
    from fpedge.access.schedule import LOST_HOLIDAYS
    from fpedge.admin.holidays import UNKNOWN, holidays_in

    with chosen_location().open() as store:
        found, keys = holidays_in(store), store.rules().holidays
    _show(context.obj, found, "There is no holiday.")
    store.require_whole()
    if LOST_HOLIDAYS in keys:
        raise FpedgeError(UNKNOWN)


@holiday.command()
@click.argument("dates", nargs=-1, required=True)
@click.option("--name", default="", help="Such as Christmas.")
@store_option
@json_option
@click.pass_obj
def add(out: Output, dates: tuple[str, ...], name: str) -> None:
    """Add a day, as 2027-12-25, or a range of DATES, as 2027-12-24..2027-12-26."""
    from fpedge.admin.holidays import add_holidays, parse_holiday

    try:
        wanted = parse_holiday(" ".join(dates), name)
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    add_holidays(location := chosen_location(create=True), [wanted])
    if wanted.last < location.read(lambda store: store.now.time.date()):
        out.warn(f"{wanted.key} is in the past, so it shuts nothing. Check the year.")
    _show(out, [wanted], "")
    out.text("Schedules are shut then, unless their hours name `holidays`.")


@holiday.command("import")
@click.argument("file", type=PATH)
@click.option("--dry-run", is_flag=True, help="Show the holidays in it, and add none.")
@store_option
@json_option
@click.pass_obj
def import_calendar(out: Output, file: Path, dry_run: bool) -> None:
    """Add the all-day events of an iCalendar FILE; - reads standard input. None is deleted."""
    from fpedge.admin.calendar_file import DAMAGED, UNREAD, read_calendar
    from fpedge.admin.holidays import add_holidays

    location, is_piped = chosen_location(create=True), file == Path("-")
    today = location.read(lambda store: store.now.time.date())
    with nullcontext(sys.stdin.buffer) if is_piped else file.open("rb") as stream:
        calendar = read_calendar(stream, "standard input" if is_piped else str(file), today)
    new = [] if dry_run else add_holidays(location, calendar.holidays)
    _show(out, calendar.holidays, "It has no holiday from today on.")
    if not dry_run:
        out.text(f"Added {len(new)} holiday(s).")
    if calendar.until:
        out.text(
            f"Repeating events are written out until {calendar.until}. Import it again by then."
        )
    for reason in calendar.left_out:
        out.warn(reason)
    if any(DAMAGED in reason or UNREAD in reason for reason in calendar.left_out):
        raise FpedgeError(
            "some of its events could not be read, so their days stay open. Add them."
        )


@holiday.command()
@click.argument("dates")
@store_option
@json_option
@click.pass_obj
def delete(out: Output, dates: str) -> None:
    """Delete the holiday of those DATES, as they are listed."""
    from fpedge.admin.holidays import delete_holiday

    delete_holiday(chosen_location(), dates)
    out.result({"result": "deleted", "holiday": dates}, f"Deleted the holiday {dates}.")


def _show(out: Output, holidays: list[Holiday], if_none: str) -> None:
    from fpedge.admin.holidays import holiday_fields

    for one in holidays:
        out.result(holiday_fields(one))
    out.text(*table([[one.key, one.name] for one in holidays]) or [if_none])
