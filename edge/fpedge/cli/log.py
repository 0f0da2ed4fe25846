"""`log`: who opened what, and every change."""

from functools import partial
from pathlib import Path

import click

from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.place import chosen_store
from fpedge.errors import LostError
from fpedge.names import EVENTS, clean_name
from fpedge.private import create_private
from fpedge.schedule import parse_end


@click.command()
@click.option("--user", callback=checked_by(clean_name), help="Only this person.")
@click.option("--event", "events", type=click.Choice(EVENTS), multiple=True, metavar="EVENT")
@click.option("--since", metavar="DATE", callback=checked_by(partial(parse_end, whole_day=False)))
@click.option("--until", metavar="DATE", callback=checked_by(parse_end))
@click.option("-n", "--last", type=click.IntRange(1), help="Only so many, the newest.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write a new CSV file; - prints it.")
@store_option
@json_option
@click.pass_obj
def log(
    out: Output,
    user: str | None,
    events: tuple[str, ...],
    since: str | None,
    until: str | None,
    last: int | None,
    csv: Path | None,
) -> None:
    """Show the log, oldest first. A ? marks a time that the device was not sure of."""
    from fpedge.workflows.disclosure import COLUMNS, Filter, as_csv, cells, search_log

    with chosen_store() as store:
        entries, lost = search_log(store, Filter(user, events, since, until))
    entries = entries[-last:] if last else entries
    if csv == Path("-"):
        click.echo(as_csv(entries), nl=False)
    elif csv:
        with create_private(csv, "xb") as file:
            file.write(as_csv(entries))
        out.result({"file": str(csv), "entries": len(entries)}, f"Wrote {csv}")
    elif out.as_json:
        for entry in entries:
            out.result(vars(entry))
    else:
        out.text(*table([[column.upper() for column in COLUMNS], *map(cells, entries)]))
    if lost:
        raise LostError(
            f"entries {', '.join(lost)} are damaged or were tampered with. Run `fpedge doctor`."
        )
