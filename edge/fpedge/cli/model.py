"""`model`: which networks the device uses."""

import os
from pathlib import Path

import click

from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.errors import InputError


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def model(context: click.Context) -> None:
    """List the installed networks; or install others, or go back."""
    if context.invoked_subcommand is None:
        _report(context.obj)


@model.command()
@click.argument("folder", type=PATH)
@store_option
@json_option
@click.pass_obj
def install(out: Output, folder: Path) -> None:
    """Check the networks that `fpedge train` wrote to FOLDER, and use them from now on.

    Everyone stays enrolled, and a running service follows at the next touch.
    """
    from fpedge.admin.models import switch_networks
    from fpedge.evaluation.vetting import vet
    from fpedge.inference import installed
    from fpedge.inference.manifest import read_manifest

    _require_no_override()
    manifest = read_manifest(folder / "models" if (folder / "models").is_dir() else folder)
    found = vet(manifest)
    switch_networks(chosen_location(), lambda: installed.push(manifest), manifest.generation)
    out.result(
        {"result": "installed", "generation": manifest.generation, **vars(found)},
        f"On generated fingers, {found.owners_matched:.0%} of owners matched, and none of "
        f"{found.stranger_pairs:,} pairs of strangers.",
    )
    _report(out)


@model.command()
@store_option
@json_option
@click.pass_obj
def rollback(out: Output) -> None:
    """Go back to the networks that were in use before. Everyone stays enrolled."""
    from fpedge.admin.models import switch_networks
    from fpedge.inference import installed
    from fpedge.inference.manifest import read_manifest

    _require_no_override()
    if not (earlier := installed.installed()[:-1]):
        raise InputError("the shipped networks are in use. There is nothing to go back to.")
    switch_networks(chosen_location(), installed.pop, read_manifest(earlier[-1]).generation)
    _report(out)


def _require_no_override() -> None:
    if os.environ.get("FPEDGE_MODELS"):
        raise InputError("FPEDGE_MODELS overrides whatever is installed. Unset it first.")


def _report(out: Output) -> None:
    from fpedge.inference.installed import installed
    from fpedge.inference.loading import current_manifest, manifest_in

    rows, current = [], current_manifest()
    for manifest in dict.fromkeys([*map(manifest_in, installed()), current]):
        used = manifest == current
        out.result({"generation": manifest.generation, "folder": manifest.place, "in_use": used})
        rows.append([manifest.generation, "in use" if used else "", manifest.place])
    out.text(*table(rows))
