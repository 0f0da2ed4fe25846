"""`display`: pair the display's browser."""

import click

from fpedge.cli.location import chosen_config, chosen_location
from fpedge.cli.options import config_option, json_option, store_option
from fpedge.cli.output import Output
from fpedge.errors import InputError


@click.command()
@click.option("--pair", is_flag=True, help="Print a link for the display's browser to open once.")
@click.option("--unpair", is_flag=True, help="End the pairing.")
@config_option
@store_option
@json_option
@click.pass_obj
def display(out: Output, pair: bool, unpair: bool) -> None:
    """Show where the display is, and pair its browser. A running service follows at once.

    Only the paired browser shows names, and can type on the keypad. Pairing again ends the
    earlier pairing.
    """
    from fpedge.admin import display_key

    if pair and unpair:
        raise click.UsageError("Give --pair or --unpair, not both.")
    config, location = chosen_config(), chosen_location(create=pair)
    address, link = f"http://127.0.0.1:{config.page.port}/", None
    has_keypad = bool(config.page.enabled and config.keypad and config.keypad.display)
    if pair:
        if not config.page.enabled:
            raise InputError("there is no display to pair. Take `enabled = false` out of [page].")
        link = f"{address}#pair={display_key.start_pairing(location)}"
        minutes = display_key.CODE_MINUTES
        lines = [f"Open this in the display's browser, within {minutes} minutes:", link]
    elif unpair:
        ended = display_key.unpair(location)
        lines = ["The display is unpaired." if ended else "It was not paired. Nothing changed."]
    elif not config.page.enabled:
        lines = ["There is no display, since `page.enabled` is false."]
    else:
        lines = [f"The display is at {address}"]
    paired = display_key.is_paired(location)
    if config.page.enabled and not (pair or unpair):
        lines.append(
            "It is paired." if paired else "Pair it with --pair, for names and the keypad."
        )
    fields = {"display": address, "keypad": has_keypad, "paired": paired, "link": link}
    out.result(fields, *lines)
