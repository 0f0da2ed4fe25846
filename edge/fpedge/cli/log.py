"""`log`: who opened what, and every change."""

from functools import partial
from pathlib import Path

import click

from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.place import chosen_site, chosen_store
from fpedge.errors import LostError, require_extra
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
@click.option("--site", "whole_site", is_flag=True, help="Of every member of the site, by time.")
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
    whole_site: bool,
) -> None:
    """Show the log, oldest first. A ? marks a time that the device was not sure of."""
    from fpedge.store.log import Filter, search
    from fpedge.workflows.disclosure import COLUMNS, as_csv, cells

    wanted, away = Filter(user, events, since, until, last or 0), list[str]()
    if whole_site:
        require_extra("door", "a site", "paho")
        from fpedge.sync.errands import merged_log

        entries, lost, away = merged_log(chosen_site(), wanted)
    else:
        with chosen_store() as store:
            entries, lost = search(store, wanted)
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
    if away:
        out.warn(f"this log lacks the members that are away: {', '.join(away)}")
    if lost:
        raise LostError(
            f"entries {', '.join(lost)} are damaged or were tampered with. Run `fpedge doctor`."
        )
