"""`page`: who may see the owner's view."""

from typing import TYPE_CHECKING

import click

from fpedge.cli.location import chosen_config, chosen_location, secret
from fpedge.cli.options import config_option, json_option, store_option
from fpedge.cli.output import Output

if TYPE_CHECKING:
    from fpedge.store import Location


@click.command()
@click.option("--password", is_flag=True, help="Give the account `owner` a new password.")
@click.option("--lan/--no-lan", default=None, help="Open the owner's view to the LAN, over TLS.")
@config_option
@store_option
@json_option
@click.pass_obj
def page(out: Output, password: bool, lan: bool | None) -> None:
    """Show where the page is, and set who may see it. A running service follows at once."""
    from fpedge.admin import page as admin
    from fpedge.admin.accounts import accounts_in, reset_first_owner
    from fpedge.store.settings import CERTIFICATE

    settings, location = chosen_config().page, chosen_location(create=lan is not False)
    if lan and not _is_on_the_lan(location):
        admin.require_free_port(settings.lan_address, settings.lan_port)
    if password or (lan is not False and not location.read(accounts_in)):
        typed = secret("FPEDGE_OWNER_PASSWORD", "The owner's new password", twice=True)
        reset_first_owner(location, typed)
    if lan is not None:
        admin.set_lan(location, lan, settings.lan_names)

    here = f"http://127.0.0.1:{settings.port}/"
    lines, there, digest = [f"On this device: {here} and {here}owner/"], None, None
    if certificate := location.read(lambda store: store.setting(CERTIFICATE)):
        there = f"https://{admin.host_names(settings.lan_names)[0]}:{settings.lan_port}/owner/"
        digest = admin.digest(certificate)
        lines += [f"On the LAN: {there}", f"Accept its certificate if the SHA-256 is {digest}"]
    out.result({"page": here, "lan": there, "sha256": digest}, *lines)


def _is_on_the_lan(location: Location) -> bool:
    """Whether it is the door's own service that has the port."""
    from fpedge.admin.command_socket import service_status
    from fpedge.store.settings import CERTIFICATE

    if not location.read(lambda store: store.setting(CERTIFICATE)):
        return False
    running = service_status(location.folder)
    return bool(running and not running.problems.get("page on the LAN"))
