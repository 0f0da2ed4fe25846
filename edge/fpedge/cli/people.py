"""`enroll`, `list` and `delete`: who is in the store."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.access import ROLES, schedule_option, until_option
from fpedge.cli.options import PATH, checked_by, dpi_option, json_option, store_option
from fpedge.cli.output import Output, quality_fields, table
from fpedge.cli.place import chosen_site, chosen_store
from fpedge.cli.touching import (
    door_reader,
    offer_speed,
    prompt,
    reader_option,
    require_files_for,
    show_outcome,
    timeout_option,
)
from fpedge.names import clean_finger, clean_name

if TYPE_CHECKING:
    from fpedge.store.people import Role
    from fpedge.workflows.enrol import Enrolment

ADVISED_IMPRESSIONS = 3


@click.command()
@click.argument("name", callback=checked_by(clean_name))
@click.argument("images", nargs=-1, type=PATH)
@click.option(
    "-f",
    "--finger",
    default="right-index",
    show_default=True,
    callback=checked_by(clean_finger),
    help="left- or right-, then thumb, index, middle, ring or little.",
)
@click.option("--replace", is_flag=True, help="Replace this person's earlier record of the finger.")
@click.option(
    "--touches", type=click.IntRange(1, 16), default=4, show_default=True, help="On a reader."
)
@until_option
@schedule_option
@click.option("--role", type=click.Choice(list(ROLES)), help="See `fpedge people set --help`.")
@click.option("--consent", metavar="TEXT", help="How it was given, such as 'form 12, signed'.")
@dpi_option
@timeout_option
@reader_option
@store_option
@json_option
@click.pass_obj
def enroll(
    out: Output,
    name: str,
    images: list[Path],
    finger: str,
    replace: bool,
    touches: int,
    until: str | None,
    schedule: str | None,
    role: "Role | None",
    consent: str | None,
    dpi: float | None,
    timeout: float,
    spec: str | None,
) -> None:
    """Enrol one finger of NAME, from several IMAGES of it or from the reader.

    By enrolling you affirm that NAME consents, and that is recorded.
    """
    from fpedge.workflows.access import Terms
    from fpedge.workflows.enrol import Request, enrol, require_count, require_possible
    from fpedge.workflows.sample import Sample
    from fpedge.workflows.touch import enrol_at

    require_files_for(dpi, images)
    limits = {key: value for key, value in (("until", until), ("schedule", schedule)) if value}
    request = Request(name, finger, replace, consent, Terms(limits, {finger: role} if role else {}))
    if images:
        require_count(len(images))
        samples = {str(path): Sample.read(path, dpi) for path in images}
        with chosen_store(write=True) as store:
            enrolment = enrol(store, request, samples)
        report_enrolment(out, enrolment)
        return
    with chosen_store() as store:  # a refusal should come before the touches
        require_possible(store, request)
    with door_reader(spec) as reader:
        offer_speed(out, reader)
        report_enrolment(out, enrol_at(reader, chosen_site(), request, prompt, touches, timeout))
        show_outcome(reader, accepted=True)


def report_enrolment(out: Output, enrolment: "Enrolment") -> None:
    record, left_out = enrolment.record, enrolment.left_out
    count = len(record.templates)
    line = f"Enrolled the {record.finger} of {record.user} from {count} impression(s)."
    if left_out:
        line += f" Left out, for overlapping no other: {', '.join(left_out)}."
    qualities = enrolment.qualities
    if sum(quality.usable for quality in qualities.values()) < ADVISED_IMPRESSIONS:
        line += f" {ADVISED_IMPRESSIONS} or more good ones are recognised more reliably."
    captures = [{"image": label, **quality_fields(one)} for label, one in qualities.items()]
    scores = ", ".join(f"{one.score} ({one.condition})" for one in qualities.values())
    hint = min(qualities.values(), key=lambda one: (not one.hint, one.score)).hint
    fields = {**record.summary(), "left_out": left_out, "captures": captures, "hint": hint}
    out.result({"result": "enrolled", **fields}, line, f"Quality: {scores}. {hint or ''}".strip())


@click.command("list")
@store_option
@json_option
@click.pass_obj
def list_fingers(out: Output) -> None:
    """List the enrolled fingers."""
    with chosen_store() as store:
        contents = store.read()
    records = sorted(contents.records.values(), key=lambda r: (r.user.casefold(), r.finger))
    rows = [record.summary() for record in records]
    for row in rows:
        out.result(row)
    if rows:
        out.text(*table([[key.upper() for key in rows[0]], *([*row.values()] for row in rows)]))
    else:
        out.text("Nobody is enrolled.")
    contents.require_whole()


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option("-f", "--finger", callback=checked_by(clean_finger), help="Only this finger.")
@click.option("--damaged", is_flag=True, help="Delete the records that cannot be read, not NAME.")
@store_option
@json_option
@click.pass_obj
def delete(out: Output, name: str | None, finger: str | None, damaged: bool) -> None:
    """Delete every finger of NAME."""
    from fpedge.workflows import delete as deleting

    if damaged == bool(name):
        raise click.UsageError("Give either NAME or --damaged.")
    with chosen_store(write=True) as store:
        count = deleting.delete(store, name, finger) if name else deleting.delete_damaged(store)
    whose = f"finger(s) of {name}" if name else "damaged record(s)"
    out.result({"result": "deleted", "user": name, "records": count}, f"Deleted {count} {whose}.")
