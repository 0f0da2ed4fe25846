"""`/log`: the log, a page at a time."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, convert

from fpedge.access.dates import iso, parse_end, parse_start
from fpedge.access.events import Event, Kind
from fpedge.access.names import clean_name
from fpedge.admin.export import log_page
from fpedge.errors import InputError
from fpedge.store.log import Filter
from fpedge.web.http_api.people import Limit
from fpedge.web.http_api.problems import blaming, read_field
from fpedge.web.http_api.routes import Call, Date, Input, Name, Routes, Time

Number = Annotated[int, Meta(ge=0, le=1 << 53)]

routes = Routes()


class Entry(Struct, frozen=True):
    """An entry of the log, as `fpedge log --json` gives it."""

    number: int
    time: Time
    certain: Annotated[bool, Meta(description="Whether the door was sure of the time.")]
    event: Kind
    user: str | None
    finger: str | None
    where: Annotated[str | None, Meta(description="The door and reader, or who made a change.")]
    detail: str | None
    output: str | None


class Entries(Struct, frozen=True):
    """One page. `next` is the `before`, or the `after`, of the next one."""

    entries: list[Entry]
    next: int | None
    damaged: Annotated[list[str], Meta(description="Ranges of numbers that could not be read.")]


class LogQuery(Input, frozen=True):
    user: Annotated[Name, Meta(description="A name, or `id:` and an id.")] | UnsetType = UNSET
    event: tuple[Kind, ...] = ()
    since: Date | UnsetType = UNSET
    until: Date | UnsetType = UNSET
    before: Number | UnsetType = UNSET
    after: Number | UnsetType = UNSET
    limit: Limit = 100


@routes.add("GET /log")
def read_log(call: Call, query: LogQuery) -> Entries:
    """Read the log: the newest entries first, or with `after` the oldest first."""
    if query.before is not UNSET and query.after is not UNSET:
        raise InputError("a page comes either before a number or after one. Give one.", "after")
    wanted = Filter(
        None if query.user is UNSET else read_field("user", clean_name, query.user),
        query.event,
        None if query.since is UNSET else iso(read_field("since", parse_start, query.since)),
        None if query.until is UNSET else iso(read_field("until", parse_end, query.until)),
    )
    before, after = (None if one is UNSET else one for one in (query.before, query.after))
    with blaming("user"):
        page = log_page(call.location(), wanted, query.limit, before, after)
    return Entries(list(map(entry_of, page.events)), page.cursor if page.more else None, page.lost)


def entry_of(event: Event) -> Entry:
    return convert(event.fields(), Entry)
