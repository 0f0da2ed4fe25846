"""`token`: which programs may use the HTTP API."""

from typing import TYPE_CHECKING

import click

from fpedge.cli.location import chosen_location
from fpedge.cli.options import json_option, name_argument, store_option
from fpedge.cli.output import Output, table

if TYPE_CHECKING:
    from fpedge.admin.tokens import Scope


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def token(context: click.Context) -> None:
    """List the tokens with which programs use the HTTP API; or add or delete one."""
    if context.invoked_subcommand is None:
        _list(context.obj)


def _list(out: Output) -> None:
    from fpedge.access.dates import describe_time
    from fpedge.admin.tokens import list_tokens

    tokens = list_tokens(chosen_location())
    for one in tokens:
        out.result(one.fields())
    if tokens:
        rows = [[one.name, one.scope, describe_time(one.created)] for one in tokens]
        out.text(*table([["NAME", "SCOPE", "CREATED"], *rows]))
    else:
        out.text("There is no token, so the HTTP API refuses every request.")


@token.command()
@name_argument
@click.option(
    "--scope",
    type=click.Choice(["read", "people", "door"]),
    required=True,
    help="Every scope may read. `people` may also decide who enters, and `door` may also open "
    "the door and change its mode.",
)
@store_option
@json_option
@click.pass_obj
def add(out: Output, name: str, scope: Scope) -> None:
    """Make a token called NAME, and show it once."""
    from fpedge.admin.tokens import add_token

    made, secret = add_token(chosen_location(create=True), name, scope)
    out.result(
        made.fields() | {"token": secret},
        secret,
        "Keep it secret: it is not shown again. Send it as `Authorization: Bearer TOKEN`.",
    )


@token.command()
@name_argument
@store_option
@json_option
@click.pass_obj
def delete(out: Output, name: str) -> None:
    """End the token NAME at once, with its streams and its enrolment."""
    from fpedge.admin.tokens import delete_token

    deleted = delete_token(chosen_location(), name)
    out.result({"result": "deleted", "name": deleted.name}, f"Deleted the token {deleted.name}.")
