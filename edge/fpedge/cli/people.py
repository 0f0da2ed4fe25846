"""`enroll`, `list` and `delete`: who is in the store."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.options import PATH, checked_by, chosen_store, dpi_option, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.names import clean_finger, clean_name

if TYPE_CHECKING:
    from fpedge.store import Record
    from fpedge.workflows.enrol import Enrolment

ADVISED_IMPRESSIONS = 3


@click.command()
@click.argument("name", callback=checked_by(clean_name))
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option(
    "-f",
    "--finger",
    default="right-index",
    show_default=True,
    callback=checked_by(clean_finger),
    help="left- or right-, then thumb, index, middle, ring or little.",
)
@click.option("--replace", is_flag=True, help="Replace this person's earlier record of the finger.")
@dpi_option
@store_option
@json_option
@click.pass_obj
def enroll(
    out: Output, name: str, images: list[Path], finger: str, replace: bool, dpi: float | None
) -> None:
    """Enrol one finger of NAME from several IMAGES of it."""
    from fpedge.api import extract
    from fpedge.inference.loading import current_manifest
    from fpedge.workflows.enrol import enrol, require_count

    require_count(len(images))
    impressions = {str(path): extract(path, dpi) for path in images}
    with chosen_store(write=True) as store:
        enrolment = enrol(store, name, finger, impressions, current_manifest(), replace)
    report_enrolment(out, enrolment)


def report_enrolment(out: Output, enrolment: "Enrolment") -> None:
    record, left_out = enrolment.record, enrolment.left_out
    count = len(record.templates)
    line = f"Enrolled the {record.finger} of {record.user} from {count} impression(s)."
    if left_out:
        line += f" Left out, for overlapping no other: {', '.join(left_out)}."
    if count < ADVISED_IMPRESSIONS:
        line += f" {ADVISED_IMPRESSIONS} or more are recognised more reliably."
    out.result({"result": "enrolled", **_describe(record), "left_out": left_out}, line)


@click.command("list")
@store_option
@json_option
@click.pass_obj
def list_fingers(out: Output) -> None:
    """List the enrolled fingers."""
    with chosen_store() as store:
        contents = store.read()
    records = sorted(contents.records.values(), key=lambda r: (r.user.casefold(), r.finger))
    rows = [_describe(record) for record in records]
    for row in rows:
        out.result(row)
    if rows:
        out.text(*table([[key.upper() for key in rows[0]], *([*row.values()] for row in rows)]))
    else:
        out.text("Nobody is enrolled.")
    contents.require_undamaged()


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option("-f", "--finger", callback=checked_by(clean_finger), help="Only this finger.")
@click.option("--damaged", is_flag=True, help="Delete the records that cannot be read, not NAME.")
@store_option
@json_option
@click.pass_obj
def delete(out: Output, name: str | None, finger: str | None, damaged: bool) -> None:
    """Delete every finger of NAME."""
    if damaged == bool(name):
        raise click.UsageError("Give either NAME or --damaged.")
    with chosen_store(write=True) as store:
        contents = store.read()
        rows = list(contents.require_owned_by(name, finger)) if name else contents.damaged
        store.remove(rows)
    whose = f"finger(s) of {name}" if name else "damaged record(s)"
    out.result(
        {"result": "deleted", "user": name, "records": len(rows)}, f"Deleted {len(rows)} {whose}."
    )


def _describe(record: "Record") -> dict[str, Any]:
    return {
        "user": record.user,
        "finger": record.finger,
        "impressions": len(record.templates),
        "learned": len(record.learned),
        "enrolled": record.enrolled,
    }
