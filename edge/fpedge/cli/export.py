"""`export` and `proxy`: what may leave the store of a finger."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.access.names import clean_name
from fpedge.cli.location import chosen_location
from fpedge.cli.options import (
    PATH,
    checked_by,
    dpi_option,
    json_option,
    name_argument,
    store_option,
)
from fpedge.cli.output import Output
from fpedge.errors import InputError, UnusableCaptureError
from fpedge.recognition.finger_names import clean_finger
from fpedge.system.private_files import create_private

if TYPE_CHECKING:
    from fpedge.recognition.standards import Standard
    from fpedge.recognition.template import Template
    from fpedge.store import Record


@click.command()
@click.argument("image", type=PATH, required=False)
@click.option("--user", callback=checked_by(clean_name), help="An enrolled person, not IMAGE.")
@click.option("-f", "--finger", callback=checked_by(clean_finger), help="Which finger it is.")
@click.option("-o", "--output", type=PATH, required=True, help="The new file to write.")
@click.option(
    "--format",
    "standard",
    type=click.Choice(["iso", "ansi"]),
    default="iso",
    show_default=True,
    help="ISO/IEC 19794-2:2005 or ANSI 378-2004.",
)
@dpi_option
@store_option
@json_option
@click.pass_obj
def export(
    out: Output,
    image: Path | None,
    user: str | None,
    finger: str | None,
    output: Path,
    standard: Standard,
    dpi: float | None,
) -> None:
    """Write the minutiae of IMAGE, or of an enrolled finger, as a standard record.

    The file is not encrypted.
    """
    from fpedge.api import minutiae_record

    if image and not user:
        templates = [_from_image(image, dpi)]
    elif user and not image:
        finger, templates = _from_store(user, finger)
    else:
        raise click.UsageError("Give either IMAGE or --user.")
    data = minutiae_record(templates, standard, finger)
    with create_private(output, "xb") as file:
        file.write(data)
    fields = {"result": "exported", "file": str(output), "views": len(templates)}
    out.result(fields, f"Wrote {output} with {len(templates)} view(s).")


def _from_image(image: Path, dpi: float | None) -> Template:
    from fpedge.fingerprints.sample import Sample

    sample = Sample.read(image, dpi)
    if sample.quality.fault:
        raise UnusableCaptureError(f"{image}: {sample.quality.hint}")
    return sample.template


def _from_store(user: str, finger: str | None) -> tuple[str, list[Template]]:
    from fpedge.api import Template

    _, record = _only_record(user, finger)
    return record.finger, list(map(Template.from_bytes, record.templates))


def _only_record(user: str, finger: str | None) -> tuple[str, Record]:
    """The person's name, and their record of that finger, or of their only one."""
    from fpedge.admin.changes import not_enrolled

    with chosen_location().open() as store:
        person = store.require_person(user)
        records = [one for one in store.records_of(person.key) if finger in (None, one.finger)]
        store.require_whole()
    if not records:
        raise not_enrolled(person, finger)
    if len(records) > 1:
        raise InputError(f"{user} has several fingers enrolled. Name one with -f.")
    return person.name, records[0]


@click.command()
@name_argument
@click.option("-f", "--finger", callback=checked_by(clean_finger), help="If NAME has several.")
@click.option(
    "-o", "--output", type=PATH, default="proxy.png", show_default=True, help="The PNG to write."
)
@store_option
@json_option
@click.pass_obj
def proxy(out: Output, name: str, finger: str | None, output: Path) -> None:
    """Write the picture that stands in for NAME's finger. It is not a fingerprint."""
    from fpedge.evaluation import pictures
    from fpedge.proxy.glyphs import picture

    name, record = _only_record(name, finger)
    pictures.save(picture(record.proxy), output)
    fields = {"user": name, "finger": record.finger, "picture": str(output)}
    out.result(fields, f"Wrote {output}")
