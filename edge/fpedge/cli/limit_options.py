"""The options that say who a person is and when they may enter, for `enroll` and `people`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from fpedge.access.dates import parse_end, parse_start
from fpedge.access.names import clean_groups, clean_name
from fpedge.cli.options import checked_by

if TYPE_CHECKING:
    from fpedge.admin.changes import Changes


ROLES = {
    "open": "This finger opens the door.",
    "duress": "This finger opens the door, and silently raises an alarm.",
    "signal": "This finger only raises an event.",
}
CLEARING = {
    "no_id": "member_id",
    "no_start": "start",
    "no_end": "end",
    "any_hour": "schedule",
    "no_pin": "pin",
}


def _group_lists(_context: click.Context, parameter: click.Parameter, given: Any) -> Any:
    return checked_by(clean_groups)(_context, parameter, ",".join(given) or None)


def options[F: Callable[..., Any]](*each: Callable[[Any], Any]) -> Callable[[F], F]:
    def add(function: F) -> F:
        for option in reversed(each):
            function = option(function)
        return function

    return add


schedule_option = click.option(
    "--schedule", metavar="NAME", callback=checked_by(clean_name), help="Only in its hours."
)
any_hour_option = click.option("--any-hour", is_flag=True, help="No schedule.")
limit_options = options(
    click.option(
        "--id", "member_id", metavar="ID", callback=checked_by(clean_name), help="A member number."
    ),
    click.option(
        "--from",
        "start",
        metavar="DATE",
        callback=checked_by(parse_start),
        help="Access starts with this day, or at this time.",
    ),
    click.option(
        "--until",
        "end",
        metavar="DATE",
        callback=checked_by(parse_end),
        help="Access ends after this day, or at this time, as '2027-03-31 18:00'.",
    ),
    schedule_option,
    click.option(
        "--groups",
        metavar="A,B",
        callback=checked_by(clean_groups),
        help="In these groups and no others; or `everywhere`; or `none`.",
    ),
)
change_options = options(
    limit_options,
    click.option("--no-id", is_flag=True, help="No member number."),
    click.option("--no-start", is_flag=True, help="Access has started."),
    click.option("--no-end", is_flag=True, help="Access does not end."),
    any_hour_option,
    click.option(
        "--add-group",
        "add_groups",
        metavar="NAME",
        multiple=True,
        callback=_group_lists,
        help="Besides their other groups.",
    ),
    click.option(
        "--remove-group",
        "remove_groups",
        metavar="NAME",
        multiple=True,
        callback=_group_lists,
        help="Their other groups stay.",
    ),
    click.option(
        "--suspend/--resume",
        "--disable/--enable",
        "suspended",
        default=None,
        help="Refuse them until they are resumed.",
    ),
)


def changes_in(given: dict[str, Any]) -> Changes:
    """What those options ask for."""
    from fpedge.admin.changes import Changes

    fields = {key: value for key, value in given.items() if value is not None}
    for flag, field in CLEARING.items():
        if fields.pop(flag, False):
            if field in fields:
                raise click.UsageError("Give something to change, and not its opposite too.")
            fields[field] = None
    return Changes(**fields)
