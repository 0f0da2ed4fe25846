"""`/roster`: add and change people from a spreadsheet."""

import io
from itertools import islice
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, convert

from fpedge.admin.people import person_fields
from fpedge.admin.people_import import Imported, import_people
from fpedge.admin.roster import clean_encoding, parse_meanings, read_roster
from fpedge.web.http_api.limits import LARGEST_PAGE
from fpedge.web.http_api.people import Limits
from fpedge.web.http_api.problems import read_field
from fpedge.web.http_api.routes import Call, Input, Name, Routes, require_match

routes = Routes()


class RosterQuery(Input, frozen=True):
    dry_run: Annotated[bool, Meta(description="Change nothing.")] = False
    whole_list: Annotated[bool, Meta(description="Suspend whoever is not listed.")] = False
    yes: Annotated[bool, Meta(description="Go on in spite of `questions`.")] = False
    column: tuple[Annotated[str, Meta(description="As `Status=active`.")], ...] = ()
    encoding: Name | UnsetType = UNSET


class Change(Limits, frozen=True):
    """Someone as the roster leaves them. In a dry run, a generated id is only an example."""

    result: Literal["added", "changed"]


class RosterResult(Struct, frozen=True):
    """What a roster did, or would do. `people` has only the first 500 of its changes."""

    dry_run: bool
    added: int
    changed: int
    unchanged: int
    absent: Annotated[int, Meta(description="Those who are not listed, and stay as they were.")]
    people: list[Change]
    unused_columns: list[str]
    questions: list[str]


@routes.add("POST /roster", "people", tagged=True)
def import_roster(call: Call, query: RosterQuery, body: bytes) -> RosterResult:
    """Apply a CSV roster, as `fpedge people import` does.

    All of its rows are applied, or none. With a dry run's ETag in If-Match, it is applied only if
    it still makes the same changes.
    """
    told, encoding = read_field("column", parse_meanings, query.column), None
    if query.encoding is not UNSET:
        encoding = read_field("encoding", clean_encoding, query.encoding)
    pause = call.service.priority.give_way
    roster = read_roster(io.BytesIO(body), "the roster", told, encoding, pause)

    def check(imported: Imported) -> None:
        call.tag = imported.digest(pause)
        require_match(call.tag)

    imported = import_people(
        call.location(),
        roster,
        query.whole_list,
        query.dry_run,
        confirmed="all" if query.yes else (),
        check=check,
        pause=pause,
    )
    changes = (
        convert(person_fields(one.person) | {"result": one.result}, Change)
        for one in imported.outcomes
        if one.result in ("added", "changed")
    )
    counts = imported.counts()
    return RosterResult(
        dry_run=query.dry_run,
        added=counts["added"],
        changed=counts["changed"],
        unchanged=counts["unchanged"],
        absent=counts["absent"],
        people=list(islice(changes, LARGEST_PAGE)),
        unused_columns=roster.unused,
        questions=imported.questions,
    )
