"""Read this door's log a part at a time, so that no page or download holds all of it in memory."""

from collections.abc import Iterable, Iterator
from datetime import date

from msgspec.structs import replace

from fpedge.access.dates import iso, parse_start
from fpedge.access.events import Kind
from fpedge.admin import attendance, export
from fpedge.store import Location
from fpedge.store.log import Filter
from fpedge.web.wording import on_the_wall

PART = 500  # entries


def last_days(location: Location, wanted: Filter, size: int) -> tuple[Filter, date | None]:
    """`wanted`, cut to its last whole days with `size` openings; and their first, if it was cut."""
    page = export.log_page(location, replace(wanted, events=(Kind.OPENED,)), size)
    if not page.more:
        return wanted, None
    first = on_the_wall(page.events[-1].time).date()
    if (since := iso(parse_start(str(first)))) <= (wanted.since or ""):
        return wanted, None
    return replace(wanted, since=since), first


def log_csv(location: Location, wanted: Filter) -> Iterator[bytes]:
    def parts() -> Iterator[bytes]:
        cursor, more = 0, True
        while more:
            events, _, more, cursor = export.log_page(location, wanted, PART, after=cursor)
            yield export.as_csv(events)

    return _joined(parts())


def summary_csv(location: Location, wanted: Filter) -> Iterator[bytes]:
    spans = []
    while True:
        span, first = last_days(location, wanted, PART)
        spans.append(span)
        if not first:
            break
        wanted = replace(wanted, until=span.since)
    summaries = (attendance.attendance(location, span) for span in reversed(spans))
    return _joined(attendance.as_csv(summary.days) for summary in summaries)


def _joined(files: Iterable[bytes]) -> Iterator[bytes]:
    """Only the first keeps its line of headings."""
    for number, file in enumerate(files):
        yield file.partition(b"\n")[2] if number else file
