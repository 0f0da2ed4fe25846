"""`account`: who may sign in to the owner's view."""

from typing import TYPE_CHECKING

import click

from fpedge.cli.location import chosen_location, secret
from fpedge.cli.options import json_option, name_argument, store_option
from fpedge.cli.output import Output, table

if TYPE_CHECKING:
    from fpedge.admin.accounts import AccountKind

KINDS = click.Choice(["owner", "enroller"])
KIND_HELP = "An owner runs the door; an enroller only enrols and looks after people."


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def account(context: click.Context) -> None:
    """List the accounts of the owner's view, or change them."""
    if context.invoked_subcommand:
        return
    from fpedge.admin.accounts import accounts_in

    out, found = context.obj, chosen_location().read(accounts_in).values()
    for one in found:
        out.result(one.fields())
    rows = table([[one.name, one.kind] for one in found])
    out.text(*rows or ["There is no account. `fpedge page` makes the first owner."])


@account.command()
@name_argument
@click.option("--kind", type=KINDS, default="enroller", show_default=True, help=KIND_HELP)
@store_option
@json_option
@click.pass_obj
def add(out: Output, name: str, kind: AccountKind) -> None:
    """Add the account NAME. Its password is typed, or is in FPEDGE_ACCOUNT_PASSWORD."""
    from fpedge.admin.accounts import add_account

    added = add_account(chosen_location(create=True), name, kind, _new_password(name))
    out.result({"result": "added", **added.fields()}, f"{added.name} can sign in, as an {kind}.")


@account.command("set")
@name_argument
@click.option("--kind", type=KINDS, help=KIND_HELP)
@click.option("--password", is_flag=True, help="Typed, or from FPEDGE_ACCOUNT_PASSWORD.")
@store_option
@json_option
@click.pass_obj
def change(out: Output, name: str, kind: AccountKind | None, password: bool) -> None:
    """Give NAME another kind or a new password. Either ends its sessions."""
    from fpedge.admin.accounts import require_account, set_kind, set_password

    if bool(kind) == password:
        raise click.UsageError("Give either --kind or --password.")
    location = chosen_location()
    found = location.read(lambda store: require_account(store, name))
    if not kind:
        set_password(location, name, _new_password(name))
        result, words = "changed", "has a new password"
    elif set_kind(location, name, kind):
        result, words = "changed", f"is now an {kind}"
    else:
        result, words = "unchanged", f"was already an {kind}"
    fields = {"result": result, "account": found.name, "kind": kind or found.kind}
    out.result(fields, f"{found.name} {words}.")


@account.command()
@name_argument
@store_option
@json_option
@click.pass_obj
def delete(out: Output, name: str) -> None:
    """Delete the account NAME, and end its sessions. The last owner stays."""
    from fpedge.admin.accounts import delete_account

    gone = delete_account(chosen_location(), name)
    out.result({"result": "deleted", **gone.fields()}, f"Deleted the account {gone.name}.")


def _new_password(name: str) -> str:
    return secret("FPEDGE_ACCOUNT_PASSWORD", f"A new password for {name}", twice=True)
