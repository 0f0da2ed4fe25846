"""`enroll` and `list`: the fingers in the store."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.access.names import clean_name
from fpedge.cli.limit_options import ROLES, changes_in, limit_options
from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, checked_by, dpi_option, json_option, store_option
from fpedge.cli.output import Output, Status, quality_fields, table
from fpedge.cli.reader_use import (
    enrolling_reader,
    prompt,
    reader_option,
    require_files_for,
    show_outcome,
    timeout_option,
)
from fpedge.errors import UnusableCaptureError
from fpedge.recognition.finger_names import clean_finger

if TYPE_CHECKING:
    from fpedge.admin.enrolment import Enrolled, Request

ADVISED_IMPRESSIONS, ADVISED_COVERAGE = 3, 0.6


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.argument("images", nargs=-1, type=PATH)
@click.option("--folder", type=PATH, help="Enrol everyone who has images in it, not NAME.")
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
    "--touches",
    type=click.IntRange(1, 16),
    help="On a reader.  [default: as many as cover the finger]",
)
@limit_options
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
    /,
    name: str | None,
    images: list[Path],
    folder: Path | None,
    finger: str,
    replace: bool,
    touches: int | None,
    role: str | None,
    consent: str | None,
    dpi: float | None,
    timeout: float,
    spec: str | None,
    **limits: Any,
) -> Status:
    """Enrol one finger of NAME, from several IMAGES of it or from the reader.

    A --folder holds NAME/IMAGE, NAME/FINGER/IMAGE or NAME_NUMBER.png.
    Once there are groups, someone new needs --groups.
    By enrolling you affirm that NAME consents, and that is recorded.
    """
    from fpedge.admin.enrolment import Request, checked, enrol, enrol_at
    from fpedge.fingerprints.enrol import require_count
    from fpedge.fingerprints.sample import Sample

    if bool(name) == bool(folder) or (folder and (role or limits["member_id"])):
        raise click.UsageError("Give either NAME or --folder; --role and --id need NAME.")
    require_files_for(dpi, [folder] if folder else images)
    changes = changes_in(limits | {"roles": {finger: role} if role else {}})
    request = Request(name or "", finger, replace, consent, changes)
    if folder:
        return _enrol_folder(out, folder, request, dpi)

    location = chosen_location(create=True)
    if images:
        require_count(len(images))
        enrolled = enrol(location, request, {str(path): Sample.read(path, dpi) for path in images})
    else:
        request = checked(location, request)  # a refusal should come before the touches
        with enrolling_reader(out, spec, request.name, timeout) as reader:
            enrolled = enrol_at(reader, location, request, prompt, touches, timeout)
            show_outcome(reader, accepted=True)
    report_enrolment(out, enrolled)
    return Status.DONE


def _enrol_folder(out: Output, path: Path, common: Request, dpi: float | None) -> Status:
    from fpedge.admin.enrolment import enrol_all
    from fpedge.fingerprints.bulk_enrol import Folder

    folder = Folder(path, common.finger)
    for file in folder.other_files:
        out.warn(f"{file} is not an image, and is left out.")
    for reason in folder.skipped:
        out.fail(f"left out {reason}", result="skipped")
    status = Status.FAILURE if folder.skipped else Status.DONE
    for images, outcome in enrol_all(chosen_location(create=True), folder.fingers, common, dpi):
        if isinstance(outcome, Exception):
            who = {"user": images.name, "finger": images.finger}
            out.fail(f"{images.name}, {images.finger}: {outcome}", result="refused", **who)
            unusable = isinstance(outcome, UnusableCaptureError)
            status = max(status, Status.UNUSABLE if unusable else Status.FAILURE)
        else:
            report_enrolment(out, outcome)
    return status


def report_enrolment(out: Output, enrolled: Enrolled) -> None:
    from fpedge.admin.people import record_fields

    person, enrolment = enrolled.person, enrolled.enrolment
    record, left_out = enrolment.record, enrolment.left_out
    count = len(record.templates)
    line = f"Enrolled the {record.finger} of {person.name} from {count} impression(s)."
    for label, reason in left_out.items():
        line += f" Left out {label}: {reason}"
    qualities = {label: sample.quality for label, sample in enrolment.samples.items()}
    if sum(quality.usable for quality in qualities.values()) < ADVISED_IMPRESSIONS:
        line += f" {ADVISED_IMPRESSIONS} or more good ones are recognised more reliably."
    elif enrolment.coverage < ADVISED_COVERAGE:
        line += (
            f" They cover {enrolment.coverage:.0%} of the finger, so other parts of it may be"
            " refused until the record has grown with use."
        )
    captures = [{"image": label, **quality_fields(one)} for label, one in qualities.items()]
    scores = ", ".join(f"{one.score} ({one.condition})" for one in qualities.values())
    hint = min(qualities.values(), key=lambda one: (not one.hint, one.score)).hint
    fields: dict[str, object] = {
        **record_fields(person, record),
        "left_out": list(left_out),
        "captures": captures,
        "hint": hint,
    }
    fields["coverage"] = round(enrolment.coverage, 2)
    judged = f"Quality: {scores}. {hint or ''}".strip()
    out.result({"result": "enrolled", **fields}, line, judged, enrolled.access)


@click.command("list")
@store_option
@json_option
@click.pass_obj
def list_fingers(out: Output) -> None:
    """List the enrolled fingers."""
    from fpedge.admin.people import record_fields

    with chosen_location().open() as store:
        store.count_rows()
        rows = [
            record_fields(person, record)
            for person in store.people()
            for record in store.records_of(person.key)
        ]
    for row in rows:
        out.result(row)
    if rows:
        out.text(*table([[key.upper() for key in rows[0]], *([*row.values()] for row in rows)]))
    else:
        out.text("Nobody is enrolled.")
    store.require_whole()
