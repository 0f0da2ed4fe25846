"""`site`: many doors, one set of people."""

import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.location import chosen_location, secret
from fpedge.cli.options import PATH, json_option, name_argument, store_option
from fpedge.cli.output import Output, Status, table
from fpedge.cli.reader_use import confirm, yes_option
from fpedge.errors import FpedgeError, InputError, require_extra

if TYPE_CHECKING:
    from fpedge.sync.membership import Broker

URL = "mqtts://USER@HOST:PORT, or mqtt:// for no TLS. FPEDGE_BROKER_PASSWORD holds the password."
CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
ca_option = click.option(
    "--ca-file", type=PATH, help="Who signed the broker's certificate, as PEM."
)


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def site(context: click.Context) -> Status | None:
    """Catch up, and show each door and what it has not confirmed; or change the site.

    Exits 4 while a deletion, suspension or lockdown is unconfirmed.
    """
    return None if context.invoked_subcommand else _status(context.obj)


def _command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    def add(function: Callable[..., Any]) -> click.Command:
        return site.command(name)(store_option(json_option(click.pass_obj(function))))

    return add


@_command()
@click.option("--broker", "url", required=True, metavar="URL", help=URL)
@click.option("--name", default="desk", show_default=True, help="Of this member.")
@click.option("--door", is_flag=True, help="This member has a lock.")
@ca_option
def create(out: Output, url: str, name: str, door: bool, ca_file: Path | None) -> None:
    """Make this store the desk of a new site. Whoever is enrolled here becomes the site's."""
    from fpedge.access.names import clean_name
    from fpedge.admin.site import create_site

    broker = _broker(url, ca_file)
    create_site(chosen_location(create=True), clean_name(name), not door, broker)
    then = "Next: `fpedge site invite DOOR` for each door, and `fpedge backup FILE`."
    out.result({"result": "created", "name": name}, f"This is {name}, of a new site. {then}")


@_command()
@name_argument
@click.option("--desk", is_flag=True, help="It has no lock, so nobody waits for it to confirm.")
@click.option(
    "--minutes", type=click.FloatRange(0, 1440), default=15.0, show_default=True, help="To wait."
)
def invite(out: Output, name: str, desk: bool, minutes: float) -> None:
    """Print a code with which the door NAME joins, and wait until it has."""
    _require_paho()
    from fpedge.sync import operations

    def show(code: str) -> None:
        out.result({"code": code}, f"At {name}, run:", "", f"    fpedge site join {code}", "")

    operations.invite(chosen_location(), name, desk, show, 60 * minutes)
    _settled()
    out.result({"result": "admitted", "name": name}, f"{name} has joined.")


@_command()
@click.argument("code")
@click.option(
    "--broker", "url", metavar="URL", help=f"If not as at the desk, or with a user: {URL}"
)
@click.option("--bring-people", is_flag=True, help="Let whoever is enrolled here into the site.")
@ca_option
def join(out: Output, code: str, url: str | None, bring_people: bool, ca_file: Path | None) -> None:
    """Add this door to a site, with the CODE that `fpedge site invite` printed at the desk."""
    _require_paho()
    from fpedge.admin.site import require_joinable
    from fpedge.sync import operations

    invitation, location = operations.Invitation.from_code(code), chosen_location(create=True)
    require_joinable(location, bring_people)
    host = f"[{invitation.host}]" if ":" in invitation.host else invitation.host
    url = url or f"{'mqtts' if invitation.tls else 'mqtt'}://{host}:{invitation.port}"
    name = operations.join(location, invitation, _broker(url, ca_file)).me.name
    _settled()
    _warn_of_problems(out)
    out.result(
        {"result": "joined", "name": name}, f"This is now {name}. The service keeps it in step."
    )


@_command()
@name_argument
def revoke(out: Output, name: str) -> None:
    """Remove the door NAME, as when it is stolen, and give the others a new key."""
    _require_paho()
    from fpedge.sync import operations

    people = operations.revoke(chosen_location(), name)
    lines = [f"Revoked {name}. Close its account at the broker too."]
    if people:
        lines.append(f"Check these people, who were enrolled there: {', '.join(people)}")
    out.result({"result": "revoked", "name": name, "enrolled_there": people}, *lines)
    with operations.caught_up(chosen_location()) as peer:
        _settled()
        if behind := peer.own.member_list.names(peer.own.others - peer.in_step()):
            out.warn(f"these get the new key when they next connect: {', '.join(behind)}")


@_command()
@click.option("--follow", is_flag=True, help="Stay connected, as a desk with no service may.")
def sync(out: Output, follow: bool) -> Status:
    """Exchange changes now. Commands that change anything do so by themselves."""
    if not follow:
        return _status(out)
    _require_paho()
    from fpedge.sync.peer import Peer

    with closing(Peer(chosen_location())) as peer:
        while True:
            before = peer.link.problem
            peer.turn()
            if peer.link.problem != before:
                out.warn(peer.link.problem or "connected again.")


@_command("broker")
@click.argument("url")
@ca_option
def change_broker(out: Output, url: str, ca_file: Path | None) -> None:
    """Give this member another broker, user or password."""
    from fpedge.admin import site as admin

    admin.change_broker(chosen_location(), broker := _broker(url, ca_file))
    out.result({"result": "changed"}, f"This member now uses {broker.host}:{broker.port}.")


@_command("trust-backup")
@yes_option
def trust_backup(out: Output, yes: bool) -> None:
    """Open for the people in a restored backup, though no other member has been heard."""
    from fpedge.admin import site as admin

    confirm(
        yes, "Let in whoever was deleted or suspended since the backup, until the site is heard?"
    )
    admin.trust_backup(chosen_location())
    out.result({"result": "trusted"}, "This member now goes by what it holds.")


@_command()
@yes_option
def leave(out: Output, yes: bool) -> None:
    """Make this a door of its own. Its people stay, and the site's deletions no longer reach it."""
    from fpedge.admin.site import leave_site

    confirm(yes, "Leave the site? If this is its desk, no door can be added or revoked again.")
    leave_site(chosen_location())
    out.result({"result": "left"}, "Left the site. Revoke this member at the desk.")


def _status(out: Output) -> Status:
    _require_paho()
    from fpedge.admin.site import members
    from fpedge.sync import operations
    from fpedge.sync.peer import Peer

    with closing(Peer(chosen_location())) as peer:
        try:
            operations.settle(peer, lambda: peer.own.others <= peer.in_step())
        except FpedgeError as error:
            out.warn(str(error))
    _settled()
    found = chosen_location().read(lambda store: members(store, peer))
    rows = [["NAME", "KIND", "STATE", "NOT CONFIRMED"]]
    for one in found:
        kind = "desk" if one.desk else "door"
        own = [{"user": user, "change": change} for user, change in one.unconfirmed]
        fields = {"name": one.name, "kind": kind, "state": one.state, "unconfirmed": own}
        out.result(fields | {"upgrade": one.upgrade})
        rows.append([one.name, kind, one.state, ", ".join(map(" ".join, one.unconfirmed))])
    out.text(*table(rows))
    if old := [one.name for one in found if one.upgrade]:
        out.text(f"Upgrade fpedge at: {', '.join(old)}.")
    _warn_of_problems(out)
    is_waiting = any(one.unconfirmed for one in found)
    return Status.FAILURE if is_waiting or peer.link.problem else Status.DONE


def _warn_of_problems(out: Output) -> None:
    from fpedge.admin.site import site_problems

    for problem in chosen_location().read(site_problems):
        out.warn(problem)


def _settled() -> None:
    chosen_location().committed.clear()


def _require_paho() -> None:
    require_extra("door", "a site", "paho")


def _broker(url: str, ca_file: Path | None) -> Broker:
    import ssl

    from msgspec.structs import replace

    from fpedge.sync.membership import Broker

    broker, authority = Broker.at(url), None
    if ca_file:
        try:
            authority = "\n".join(CERTIFICATE.findall(ca_file.read_text("utf-8-sig"))) or "none"
            ssl.create_default_context(cadata=authority)
        except (OSError, ValueError) as error:
            raise InputError(f"{ca_file}: {error}. Name a PEM file.") from error
    password = broker.username and secret("FPEDGE_BROKER_PASSWORD", "The broker's password")
    return replace(broker, password=password, authority=authority)
