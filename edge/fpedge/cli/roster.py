"""`people import`: add and change people from a spreadsheet."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output
from fpedge.cli.reader_use import confirm, yes_option

if TYPE_CHECKING:
    from fpedge.admin.people_import import Imported

IN_A_DRY_RUN = {"added": "would-add", "changed": "would-change"}
MOST_NAMED = 20  # of those who are absent, in the warning


def _meanings(given: tuple[str, ...]) -> dict[str, str]:
    from fpedge.admin.roster import parse_meanings

    return parse_meanings(given)


def _encoding(name: str) -> str:
    from fpedge.admin.roster import clean_encoding

    return clean_encoding(name)


@click.command("import")
@click.argument("file", type=PATH)
@click.option("--whole-list", is_flag=True, help="Suspend whoever is not in FILE.")
@click.option(
    "--column",
    "told",
    metavar="HEADING=MEANING",
    multiple=True,
    callback=checked_by(_meanings),
    help="What a heading means: one of the columns above, or `ignore`.",
)
@click.option("--encoding", callback=checked_by(_encoding), help="If not UTF-8 or UTF-16.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@yes_option
@store_option
@json_option
@click.pass_obj
def import_roster(
    out: Output,
    file: Path,
    whole_list: bool,
    told: dict[str, str],
    encoding: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Add and change people from a CSV FILE; - reads standard input.

    Its columns are id, name (or first name and last name), groups, from, until, schedule, and
    suspended or active. An empty cell changes nothing; `none` clears. If any row is wrong, none
    is applied.
    """
    from fpedge.admin.people_import import Unconfirmed, import_people
    from fpedge.admin.roster import read_roster

    is_piped = file == Path("-")
    with nullcontext(sys.stdin.buffer) if is_piped else file.open("rb") as stream:
        roster = read_roster(stream, "standard input" if is_piped else str(file), told, encoding)
    if roster.unused:
        out.warn(f"these columns are not used: {', '.join(roster.unused)}")

    location, answered, imported = chosen_location(create=True), set[str](), None
    while not imported:
        try:
            imported = import_people(
                location, roster, whole_list, dry_run, "all" if yes else answered
            )
        except Unconfirmed as unconfirmed:  # asked with the store unlocked
            for question in unconfirmed.questions:
                confirm(question in answered, question)
                answered.add(question)
    _report(out, imported, dry_run, whole_list)


def _report(out: Output, imported: Imported, dry_run: bool, whole_list: bool) -> None:
    from fpedge.admin.people import person_fields

    outcomes, describe = imported.outcomes, imported.describe
    for one in outcomes:
        if out.as_json:
            shown = IN_A_DRY_RUN.get(one.result, one.result) if dry_run else one.result
            out.result({"result": shown, **person_fields(one.person)})
        elif one.result == "added":
            out.text(f"New: {describe(one.person)}")
        elif one.result == "changed":
            out.text(f"{describe(one.person)} Before: {one.before}.")
    counts = imported.counts()
    total, changed = len(outcomes) - counts["absent"], counts["added"] + counts["changed"]
    summary = f"{changed} of {total} people {'would change' if dry_run else 'changed'}"
    out.text(
        f"{summary}; {counts['added']} of them are new." if counts["added"] else f"{summary}.",
    )

    absent = [one.person.name for one in outcomes if one.result == "absent"]
    if absent and not whole_list:
        more = f" and {len(absent) - MOST_NAMED} more" if len(absent) > MOST_NAMED else ""
        out.warn(
            f"these are not in the roster, and keep their access: {', '.join(absent[:MOST_NAMED])}"
            f"{more}. --whole-list would suspend them."
        )
