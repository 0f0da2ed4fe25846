"""`log` and `alarm`: who opened what, every change, and duress."""

from datetime import datetime
from pathlib import Path

import click

from fpedge.access.dates import describe_time, iso, parse_end, parse_start
from fpedge.access.events import Kind
from fpedge.access.names import clean_name
from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.errors import FpedgeError, LostError
from fpedge.system.private_files import create_private

EVENTS = [kind.value for kind in Kind]


@click.command()
@click.option("--user", callback=checked_by(clean_name), help="Only this person.")
@click.option("--event", "events", type=click.Choice(EVENTS), multiple=True, metavar="EVENT")
@click.option("--since", metavar="DATE", callback=checked_by(parse_start))
@click.option("--until", metavar="DATE", callback=checked_by(parse_end))
@click.option("-n", "--last", type=click.IntRange(1), help="Only so many, the newest.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write a new CSV file; - prints it.")
@click.option("--site", "whole_site", is_flag=True, help="Of every member of the site, by time.")
@store_option
@json_option
@click.pass_obj
def log(
    out: Output,
    user: str | None,
    events: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    last: int | None,
    csv: Path | None,
    whole_site: bool,
) -> None:
    """Show the log, oldest first. A ? marks a time that the device was not sure of."""
    from fpedge.admin.export import COLUMNS, as_csv, cells, search_log
    from fpedge.store.log import Filter

    wanted = Filter(
        user, events, iso(since) if since else None, iso(until) if until else None, last or 0
    )
    entries, lost, away = search_log(chosen_location(), wanted, whole_site)
    if csv == Path("-"):
        click.echo(as_csv(entries), nl=False)
    elif csv:
        with create_private(csv, "xb") as file:
            file.write(as_csv(entries))
        out.result({"file": str(csv), "entries": len(entries)}, f"Wrote {csv}")
    elif out.as_json:
        for entry in entries:
            out.result(entry.fields())
    else:
        out.text(*table([[column.upper() for column in COLUMNS], *map(cells, entries)]))
    if lost:
        raise LostError(
            f"entries {', '.join(lost)} are damaged or were tampered with. Run `fpedge doctor`."
        )
    if away:
        raise FpedgeError(
            f"this log lacks the members that are away: {', '.join(away)}. Connect them, or run "
            "`fpedge log` there."
        )


@click.command()
@click.option("--clear", is_flag=True, help="Lower it, here and in Home Assistant.")
@store_option
@json_option
@click.pass_obj
def alarm(out: Output, clear: bool) -> None:
    """Show this door's duress alarm, which stays raised until it is cleared."""
    from fpedge.admin.alarms import clear_alarm, raised_alarm

    if not (event := (clear_alarm if clear else raised_alarm)(chosen_location())):
        out.result({"raised": False, "alarm": None}, "No alarm is raised.")
        return
    about = f"{event.user or 'someone erased'}, on {describe_time(event.time)}"
    line = f"Cleared the alarm of {about}." if clear else f"Duress: {about}."
    out.result({"raised": not clear, "alarm": event.fields()}, line)
