"""`page`: who may see the owner's view."""

import click

from fpedge.cli.location import chosen_config, chosen_location, secret
from fpedge.cli.options import config_option, json_option, store_option
from fpedge.cli.output import Output


@click.command()
@click.option("--password", is_flag=True, help="Set a new password for the owner's view.")
@click.option("--lan/--no-lan", default=None, help="Open the owner's view to the LAN, over TLS.")
@config_option
@store_option
@json_option
@click.pass_obj
def page(out: Output, password: bool, lan: bool | None) -> None:
    """Show where the page is, and set who may see it. A running service follows at once."""
    from fpedge.admin import page as admin
    from fpedge.store.settings import CERTIFICATE, PASSWORD

    settings, location = chosen_config().page, chosen_location(create=lan is not False)
    if password or (lan is not False and not location.read(lambda store: store.setting(PASSWORD))):
        typed = secret("FPEDGE_OWNER_PASSWORD", "The owner's new password", twice=True)
        admin.set_password(location, typed)
    if lan is not None:
        admin.set_lan(location, lan, settings.lan_names)

    here = f"http://127.0.0.1:{settings.port}/"
    lines, there, digest = [f"On this device: {here} and {here}owner/"], None, None
    if certificate := location.read(lambda store: store.setting(CERTIFICATE)):
        there = f"https://{admin.host_names(settings.lan_names)[0]}:{settings.lan_port}/owner/"
        digest = admin.digest(certificate)
        lines += [f"On the LAN: {there}", f"Accept its certificate if the SHA-256 is {digest}"]
    out.result({"page": here, "lan": there, "sha256": digest}, *lines)
