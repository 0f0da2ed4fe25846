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
    "--tpm/--no-tpm",
    default=None,
    help="Seal the key with systemd-creds, to a TPM if there is one; or keep it in a plain file.  "
    "[default: a first install seals it where there is a TPM, and a later one changes nothing]",
)
@click.option("--root", type=PATH, help="Only write the files, under this folder.")
@json_option
@click.pass_obj
def install(out: Output, tpm: bool | None, root: Path | None) -> None:
    """Install and start a hardened systemd service, with its own user. Needs root.

    Run it again after an upgrade or a change of settings. It keeps the store, its key and the
    settings.
    """
    from fpedge.door import installing
    from fpedge.door.service_key import describe_key
    from fpedge.system.paths import Places
    from fpedge_firmware.udev import rules

    if not root:
        if os.geteuid():
            raise FpedgeError("installing needs root. Use sudo.")
        installing.prepare_system()
    written = installing.write_files(root, rules(), tpm, operator())
    if not root:
        installing.start()
    sealed_to, advice = describe_key(root)
    out.result(
        {"result": "installed", "files": list(map(str, written)), "sealed_to": sealed_to},
        *(f"Wrote {path}" for path in written),
        f"The settings are in {Places.system(root).config}.",
        advice,
        "Next: sudo fpedge enroll NAME, sudo fpedge backup FILE and sudo fpedge doctor",
    )
