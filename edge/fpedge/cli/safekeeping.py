"""`backup`, `restore` and `rotate`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import IO

import click

from fpedge.cli.options import PATH, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.place import chosen_site, secret
from fpedge.errors import StoreError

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
    from fpedge.workflows.safekeeping import back_up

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

    if lost := back_up(chosen_site(), file, show, new_phrase):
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
@click.option("--dry-run", is_flag=True, help="Check the file and the phrase, and change nothing.")
@store_option
@json_option
@click.pass_obj
def restore(
    out: Output, file: Path, phrase_file: IO[str] | None, replace: bool, dry_run: bool
) -> None:
    """Restore the backup in FILE, and list who regains access."""
    from fpedge.store.backup import read_backup
    from fpedge.workflows import safekeeping

    file.stat()  # a wrong name should show before the phrase is typed
    kept = read_backup(file, _phrase(phrase_file))
    people = safekeeping.restore(chosen_site(finish=False), kept, replace, dry_run)
    result = "checked" if dry_run else "restored"
    out.result(
        {"result": result, "made": kept.made, "people": [vars(person) for person in people]},
        f"{result.title()} the backup of {kept.made}. {len(people)} person(s) "
        f"{'would have' if dry_run else 'have'} access; delete any who should not.",
        *table([["", p.user, ", ".join(p.fingers), "regained" * p.regained] for p in people]),
    )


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
    from fpedge.store.keyring import Keyring
    from fpedge.store.keys import Keys
    from fpedge.store.log import note_change

    if passphrase and (no_passphrase or key_file):
        raise click.UsageError("Give --passphrase alone.")
    site = chosen_site()
    with site.open() as store:
        passphrase |= store.require_seal().lock == "passphrase" and not (no_passphrase or key_file)
    ask = partial(secret, "FPEDGE_NEW_PASSPHRASE", "The new passphrase", twice=True)
    ring = Keyring(key_file.absolute()) if key_file else site.keys.ring
    keys = Keys(ring, ask, "passphrase" if passphrase else "key")
    keys.prepare()
    with site.open(write=True) as store:
        store.rotate(keys)
        note_change(store, "rotated")
    where = "derived from the passphrase" if passphrase else f"in {ring.path}"
    then = " Name that with FPEDGE_KEY_FILE from now on." if key_file else ""
    out.result({"result": "rotated", "lock": keys.lock}, f"The new key is {where}.{then}")
