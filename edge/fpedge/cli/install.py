"""`install`: make the door a system service."""

import os
from pathlib import Path

import click

from fpedge.cli.location import operator
from fpedge.cli.options import PATH, json_option
from fpedge.cli.output import Output
from fpedge.errors import FpedgeError


@click.command()
@click.option(
    "--tpm", is_flag=True, help="Seal the key with systemd-creds, to a TPM if there is one."
)
@click.option("--root", type=PATH, help="Only write the files, under this folder.")
@json_option
@click.pass_obj
def install(out: Output, tpm: bool, root: Path | None) -> None:
    """Install and start a hardened systemd service, with its own user. Needs root.

    Run it again after an upgrade or a change of settings. It keeps the store and the settings.
    """
    from fpedge.door import installing
    from fpedge.system.paths import Places
    from fpedge_firmware.udev import rules

    if not root:
        if os.geteuid():
            raise FpedgeError("installing needs root. Use sudo.")
        installing.prepare_system()
    written = installing.write_files(root, rules(), tpm, operator())
    if not root:
        installing.start()
    out.result(
        {"result": "installed", "files": list(map(str, written))},
        *(f"Wrote {path}" for path in written),
        f"The settings are in {Places.system(root).config}.",
        "Next: sudo fpedge enroll NAME, sudo fpedge backup FILE and sudo fpedge doctor",
    )
