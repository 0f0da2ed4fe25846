"""`log`: who opened what, and every change."""

import os
import select
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.access.dates import iso, parse_end, parse_start
from fpedge.access.events import Event, Kind
from fpedge.access.names import clean_name
from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.errors import BusyError, FpedgeError, LostError
from fpedge.system.private_files import create_private

if TYPE_CHECKING:
    from fpedge.store.log import Filter

EVENTS = [kind.value for kind in Kind]
BEFORE_FOLLOWING = 10  # entries that are shown first, as `tail -f` does
POLL_MS = 50
LEAST_WIDTHS = 6, 25, 9, 16, 12, 20, 0  # of the columns, while later entries are still unknown


@click.command()
@click.option("--user", callback=checked_by(clean_name), help="Only this person.")
@click.option("--event", "events", type=click.Choice(EVENTS), multiple=True, metavar="EVENT")
@click.option("--where", metavar="TEXT", help="Only where that column contains TEXT.")
@click.option("--since", metavar="DATE", callback=checked_by(parse_start))
@click.option("--until", metavar="DATE", callback=checked_by(parse_end))
@click.option("-n", "--last", type=click.IntRange(0), help="Only so many, the newest.")
@click.option("-f", "--follow", is_flag=True, help="Go on showing new entries, until Ctrl-C.")
@click.option("--summary", is_flag=True, help="Each person's first and last entry, by day.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write a new CSV file; - prints it.")
@click.option("--site", "whole_site", is_flag=True, help="Of every member of the site, by time.")
@store_option
@json_option
@click.pass_obj
def log(
    out: Output,
    user: str | None,
    events: tuple[str, ...],
    where: str | None,
    since: datetime | None,
    until: datetime | None,
    last: int | None,
    follow: bool,
    summary: bool,
    csv: Path | None,
    whole_site: bool,
) -> None:
    """Show the log, oldest first. A ? marks a time that the device was not sure of."""
    from fpedge.store.log import Filter

    if follow and (until or summary or csv or whole_site):
        raise click.UsageError("--follow cannot go with --until, --summary, --csv or --site.")
    if summary and events:
        raise click.UsageError("A summary counts only openings. Leave out --event.")
    if last == 0 and not follow:
        raise click.UsageError("-n 0 would show nothing. It is for --follow.")
    if follow and last is None and not since:
        last = BEFORE_FOLLOWING
    start, end = iso(since) if since else None, iso(until) if until else None
    wanted = Filter(user, events, start, end, last or 0, where=where)
    if follow:
        _require_whole(_follow(out, wanted, only_new=last == 0))
    elif summary:
        _show_summary(out, wanted, csv, whole_site)
    else:
        _show_entries(out, wanted, csv, whole_site)


def _show_entries(out: Output, wanted: Filter, csv: Path | None, whole_site: bool) -> None:
    from fpedge.admin.export import COLUMNS, as_csv, cells, search_log

    entries, lost, away = search_log(chosen_location(), wanted, whole_site)
    if csv:
        _write_csv(out, csv, as_csv(entries), len(entries))
    elif out.as_json:
        for entry in entries:
            out.result(entry.fields())
    else:
        out.text(*table([[column.upper() for column in COLUMNS], *map(cells, entries)]))
    _require_whole(lost, away)


def _show_summary(out: Output, wanted: Filter, csv: Path | None, whole_site: bool) -> None:
    from fpedge.admin.attendance import COLUMNS, as_csv, attendance

    days, lost, away = attendance(chosen_location(), wanted, whole_site)
    if csv:
        _write_csv(out, csv, as_csv(days), len(days))
    elif out.as_json:
        for day in days:
            out.result(day.fields())
    else:
        out.text(*table([[column.upper() for column in COLUMNS], *(day.cells() for day in days)]))
    _require_whole(lost, away)


def _follow(out: Output, wanted: Filter, only_new: bool) -> list[str]:
    """Until Ctrl-C, or until nothing reads the output. Returns the damage that it met."""
    from fpedge.admin.export import COLUMNS, Follower, cells, search_log

    def show(entries: list[Event], damaged: list[str]) -> None:
        for entry in entries:
            out.result(entry.fields(), _aligned(cells(entry), widths))
        for numbers in damaged:
            if numbers not in lost:
                lost.append(numbers)
                out.warn(f"entries {numbers} are damaged or were tampered with.")

    lost: list[str] = []
    # Asked for no events, it still reports a pipe whose other end has closed.
    (hang_up := select.poll()).register(sys.stdout, 0)
    try:
        follower = Follower(location := chosen_location(), wanted)
        earlier, damaged = ([], []) if only_new else search_log(location, wanted)[:2]
        follower.cursor = max([follower.cursor, *(entry.number for entry in earlier)])
        widths = list(LEAST_WIDTHS)
        for entry in earlier:
            widths = list(map(max, widths, map(len, cells(entry)), strict=True))
        out.text(_aligned([column.upper() for column in COLUMNS], widths))
        show(earlier, damaged)
        more = True
        while not hang_up.poll(0 if more else POLL_MS):
            with suppress(BusyError):
                entries, damaged, more, _ = follower.poll()
                show(entries, damaged)
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:  # or Python would complain of it again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return lost


def _aligned(cells: list[str], widths: list[int]) -> str:
    return "  ".join(map(str.ljust, cells, widths, strict=True)).rstrip()


def _write_csv(out: Output, path: Path, data: bytes, rows: int) -> None:
    if path == Path("-"):
        click.echo(data, nl=False)
        return
    with create_private(path, "xb") as file:
        file.write(data)
    out.result({"file": str(path), "entries": rows}, f"Wrote {path}")


def _require_whole(lost: Sequence[str], away: Sequence[str] = ()) -> None:
    if lost:
        raise LostError(
            f"entries {', '.join(lost)} are damaged or were tampered with. Run `fpedge doctor`."
        )
    if away:
        raise FpedgeError(
            f"this log lacks the members that are away: {', '.join(away)}. Connect them, or run "
            "`fpedge log` there."
        )
