"""`backup`, `restore` and `rotate`."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from fpedge.cli.location import chosen_location, other_stores, secret, store_folder
from fpedge.cli.options import PATH, json_option, store_option
from fpedge.cli.output import Output
from fpedge.errors import InputError, StoreError

if TYPE_CHECKING:
    from fpedge.admin.restore import Files, Report

LONGEST_PHRASE = 4096


@click.command()
@click.argument("file", type=PATH)
@click.option("--new-phrase", is_flag=True, help="For this backup and later ones.")
@store_option
@json_option
@click.pass_obj
def backup(out: Output, file: Path, new_phrase: bool) -> None:
    """Write the store and the settings to FILE, encrypted.

    The first backup prints a recovery phrase, which alone restores it and every later one.
    """
    from fpedge.admin.backup import back_up

    def show(phrase: str | None, fingers: int) -> None:
        advice = "Write down this recovery phrase, and keep it apart from the backup."
        out.result(
            {"result": "backed-up", "file": str(file), "fingers": fingers, "phrase": phrase},
            f"Wrote {file}, with {fingers} finger(s).",
            *(
                [f"{advice} It is not shown again.", "", f"    {phrase}", ""]
                if phrase
                else ["Your recovery phrase restores it. If that is lost, use --new-phrase."]
            ),
        )

    if lost := back_up(chosen_location(), file, show, new_phrase):
        raise StoreError(
            f"the backup lacks what is damaged: {'; '.join(lost)}. Run `fpedge doctor`."
        )


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--phrase-file",
    type=click.File(encoding="utf-8", errors="replace"),
    help="Holds the recovery phrase.  [default: FPEDGE_RECOVERY_PHRASE, or standard input]",
)
@click.option("--replace", is_flag=True, help="Replace the store that is here.")
@click.option("--settings", is_flag=True, help="Replace this device's settings files too.")
@click.option("--dry-run", is_flag=True, help="List what it would do, and change nothing.")
@store_option
@json_option
@click.pass_obj
def restore(
    out: Output,
    file: Path,
    phrase_file: IO[str] | None,
    replace: bool,
    settings: bool,
    dry_run: bool,
) -> None:
    """Restore the backup in FILE, and list what each person may then do.

    Over a store, whoever was deleted, suspended or narrowed since comes back suspended.
    """
    from fpedge.admin import restore as admin
    from fpedge.store.backup_file import open_backup

    file.stat()  # a wrong name should show before the phrase is typed
    files: Files = "all" if settings else _usual_files()
    with open_backup(file, _phrase(phrase_file)) as kept:
        report = admin.restore(chosen_location(create=True), kept, replace, dry_run, files)
    if out.as_json:
        _print_json(report, kept.made, dry_run)
    else:
        _print_text(out, report, kept.made, dry_run)


def _usual_files() -> Files:
    """The device's settings belong to the door's own store, and not to a trial beside it."""
    from fpedge.system.paths import Places

    if any(folder.exists() for folder in other_stores()):
        return "none"
    return "if_new" if store_folder() == Places.usual().store else "if_missing"


def _print_json(report: Report, made: str, dry_run: bool) -> None:
    """One object on one line, written in parts, since it may hold 100,000 people."""
    from fpedge.admin.people import person_fields

    start = json.dumps({"result": "checked" if dry_run else "restored", "made": made})
    sys.stdout.write(f'{start[:-1]}, "people": [')
    for number, one in enumerate(report.people):
        fields = {"fingers": one.fingers, "regained": one.regained, "change": one.change}
        sys.stdout.write((", " if number else "") + json.dumps(person_fields(one.person) | fields))
    click.echo(f"], {json.dumps({'removed': report.removed, 'notes': report.notes})[1:]}")


def _print_text(out: Output, report: Report, made: str, dry_run: bool) -> None:
    backup = f"the backup of {made}, with {len(report.people)} person(s)."
    if dry_run:
        out.text(f"Checked {backup} Nothing was changed. After restoring it:")
    else:
        out.text(f"Restored {backup}")
    for one in report.people:
        fingers, change = ", ".join(one.fingers) or "none", f" ({one.change})" if one.change else ""
        out.text(f"  {one.access} Fingers: {fingers}{change}.")
    for name in report.removed:
        out.text(f"  {name} is not in the backup, and is deleted.")
    out.text(*report.notes)


def _phrase(file: IO[str] | None) -> str:
    if not file and (given := os.environ.get("FPEDGE_RECOVERY_PHRASE")):
        return given
    if not file and sys.stdin.isatty():
        return str(click.prompt("Recovery phrase", err=True))
    return (file or sys.stdin).read(LONGEST_PHRASE)


@click.command()
@click.option("--passphrase", is_flag=True, help="From now on, derive the key from a passphrase.")
@click.option("--no-passphrase", is_flag=True, help="From now on, use the usual key file.")
@click.option("--key-file", type=PATH, help="From now on, use this one; NAME.cred is TPM-sealed.")
@store_option
@json_option
@click.pass_obj
def rotate(out: Output, passphrase: bool, no_passphrase: bool, key_file: Path | None) -> None:
    """Encrypt the store under a new key, and destroy the old one.

    Earlier copies of the store's folder then no longer open. Backups still do.
    """
    from fpedge.admin import keys as admin
    from fpedge.store.engine.keyring import Keyring
    from fpedge.store.engine.keys import Keys

    if passphrase and (no_passphrase or key_file):
        raise click.UsageError("Give --passphrase alone.")
    location = chosen_location()
    with location.open() as store:
        passphrase |= store.require_seal().lock == "passphrase" and not (no_passphrase or key_file)
    ring = Keyring(key_file.absolute()) if key_file else location.keys.ring
    if passphrase or ring.path.resolve() != location.keys.ring.path.resolve():
        _require_no_service(location.folder)
    ask = partial(secret, "FPEDGE_NEW_PASSPHRASE", "The new passphrase", twice=True)
    admin.rotate(location, keys := Keys(ring, ask, "passphrase" if passphrase else "key"))
    where = "derived from the passphrase" if passphrase else f"in {ring.path}"
    then = " Name that with FPEDGE_KEY_FILE from now on." if key_file else ""
    if not passphrase and ring.sealed_to() == "tpm":
        then += " It is sealed to the TPM, so only a backup outlives this board."
    out.result({"result": "rotated", "lock": keys.lock}, f"The new key is {where}.{then}")


def _require_no_service(folder: Path) -> None:
    """A service would not find a key that is kept elsewhere, and would open for nobody."""
    from fpedge.admin.command_socket import service_status
    from fpedge.system.paths import Places

    if folder.resolve() == Places.system().store.resolve():
        raise InputError(
            "the installed service could not start with that key. Run `fpedge rotate` alone, or "
            "`fpedge install --tpm`."
        )
    if service_status(folder):
        raise InputError("the running service would not have that key. Stop it first.")
