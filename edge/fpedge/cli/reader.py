"""`reader`: find, pair and configure readers."""

from functools import partial

import click

from fpedge.cli import reader_checks
from fpedge.cli.location import chosen_location
from fpedge.cli.options import checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.reader_use import chosen_reader, confirm, reader_option, yes_option
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.spec import parse_option


@click.group(commands=reader_checks.COMMANDS)
def reader() -> None:
    """Find, set up and test readers."""


@reader.command("list")
@json_option
@click.pass_obj
def list_readers(out: Output) -> None:
    """List the readers on USB and on the usual serial ports."""
    from fpedge_sensors import find_readers

    found = find_readers()
    for spec, info in found.items():
        if isinstance(info, ReaderError):
            out.result({"reader": spec, "error": str(info)}, f"{spec}: {info}")
        else:
            fields = {"reader": spec, "model": info.model, "sensor": info.sensor}
            out.result(fields, f"{spec}: {info.model}, {info.sensor}")
    if not found:
        out.text("No reader was found. USB readers need libusb-1.0.")


@reader.command()
@reader_option
@json_option
@click.pass_obj
def show(out: Output, spec: str | None) -> None:
    """Show a reader's model, firmware and settings."""
    from fpedge_firmware.settings import describe

    with chosen_reader(spec) as device:
        fields = describe(device)
    out.result(fields, *table([[key.replace("_", " "), value] for key, value in fields.items()]))


@reader.command()
@click.option("--add", is_flag=True, help="Keep the readers that are already paired.")
@yes_option
@reader_option
@store_option
@json_option
@click.pass_obj
def pair(out: Output, add: bool, yes: bool, spec: str | None) -> None:
    """Trust this reader, in place of the one that the store has used so far."""
    from fpedge.admin import pairing

    with chosen_reader(spec) as device:
        identity, certain = device.info.identity, device.info.certain
    if identity is None:
        raise ReaderError("files need no pairing. Name a real reader.")
    if not certain:
        confirm(yes, "The module did not give its serial number. Trust any that gives none?")
    pairing.pair(chosen_location(create=True), identity, keep_others=add)
    out.result({"result": "paired", "identity": identity}, f"Paired {identity}.")


@reader.command("set")
@click.option("--baud", type=click.Choice([9600, 19200, 38400, 57600, 115200]))
@click.option("--packet-size", type=click.Choice([32, 64, 128, 256]))
@click.option(
    "--address",
    callback=checked_by(partial(parse_option, "address")),
    help="8 hexadecimal digits; the factory's is FFFFFFFF.",
)
@click.option(
    "--password",
    callback=checked_by(partial(parse_option, "password")),
    help="8 hexadecimal digits; the factory's is 00000000.",
)
@yes_option
@reader_option
@store_option
@json_option
@click.pass_obj
def set_settings(
    out: Output,
    baud: int | None,
    packet_size: int | None,
    address: int | None,
    password: int | None,
    yes: bool,
    spec: str | None,
) -> None:
    """Change an R307's, AS608's or R503's settings, and read them back."""
    from fpedge.admin import pairing
    from fpedge_firmware import settings

    locks = address is not None or password is not None
    if not (baud or packet_size or locks):
        raise click.UsageError("Give a setting to change.")
    if locks:
        confirm(yes, "A module is lost for good if its address or password is. Have you noted it?")
    with chosen_reader(spec) as device:
        if packet_size:
            settings.set_packet_size(device, packet_size)
        if locks:
            before, known = str(device.info.identity), pairing.paired(chosen_location())
            settings.set_credentials(device, address=address, password=password)
            if before in known:
                pairing.follow_identity(chosen_location(), before, str(device.info.identity))
        if baud == settings.SAFE_BAUDS[-1] and not packet_size:
            waiting = not settings.speed_up(device)
        else:
            waiting = bool(baud and not settings.set_baud(device, baud))
    line = "Switch the module off and on to use the new rate." if waiting else "Set, and read back."
    out.result({"result": "set", "needs_restart": waiting}, line)


@reader.command()
@reader_option
@json_option
@click.pass_obj
def recover(out: Output, spec: str | None) -> None:
    """Find a module at whatever rate it was left, and put it back to the factory's."""
    from fpedge_firmware.settings import restore_baud

    with chosen_reader(spec) as device:
        found = device.info.details.get("baud")
        waiting = not restore_baud(device)
    then = "Switch it off and on to finish." if waiting else "It is back at the factory's rate."
    fields = {"result": "recovered", "found_at": found, "needs_restart": waiting}
    out.result(fields, f"The module answers at {found} baud. {then}")


@reader.command()
@yes_option
@reader_option
@json_option
@click.pass_obj
def wipe(out: Output, yes: bool, spec: str | None) -> None:
    """Erase templates that other software left inside a module. fpedge never uses them."""
    from fpedge_firmware import settings

    confirm(yes, "Erase every template inside the module?")
    with chosen_reader(spec) as device:
        count = settings.wipe(device)
    out.result({"result": "wiped", "templates": count}, f"Erased {count} template(s).")


@reader.command()
def udev() -> None:
    """Print udev rules that give the group fpedge access to the USB readers."""
    from fpedge_firmware.udev import rules

    click.echo(rules(), nl=False)
