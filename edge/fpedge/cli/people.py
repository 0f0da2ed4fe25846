"""`enroll`, `list` and `delete`: who is in the store."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fpedge.cli.access import ROLES, groups_option, schedule_option, until_option
from fpedge.cli.options import PATH, checked_by, dpi_option, json_option, store_option
from fpedge.cli.output import Output, Status, quality_fields, table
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
from fpedge.errors import UnusableCaptureError
from fpedge.names import clean_finger, clean_name

if TYPE_CHECKING:
    from fpedge.store.people import Role
    from fpedge.workflows.enrol import Enrolment, Request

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
@until_option
@schedule_option
@groups_option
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
    name: str | None,
    images: list[Path],
    folder: Path | None,
    finger: str,
    replace: bool,
    touches: int | None,
    until: str | None,
    schedule: str | None,
    groups: list[str] | None,
    role: "Role | None",
    consent: str | None,
    dpi: float | None,
    timeout: float,
    spec: str | None,
) -> Status:
    """Enrol one finger of NAME, from several IMAGES of it or from the reader.

    A --folder holds NAME/IMAGE, NAME/FINGER/IMAGE or NAME_NUMBER.png.
    By enrolling you affirm that NAME consents, and that is recorded.
    """
    from fpedge.workflows.access import Terms
    from fpedge.workflows.enrol import Request, enrol, require_count, require_possible
    from fpedge.workflows.guided_enrol import enrol_at
    from fpedge.workflows.sample import Sample

    if bool(name) == bool(folder) or (folder and role):
        raise click.UsageError("Give either NAME or --folder; --role needs NAME.")
    require_files_for(dpi, [folder] if folder else images)
    given = {"until": until, "schedule": schedule, "groups": groups}
    limits = {key: value for key, value in given.items() if value is not None}
    terms = Terms(limits, {finger: role} if role else {})
    request = Request(name or "", finger, replace, consent, terms)
    if folder:
        return _enrol_folder(out, folder, request, dpi)
    if images:
        require_count(len(images))
        samples = {str(path): Sample.read(path, dpi) for path in images}
        with chosen_store(write=True) as store:
            enrolment = enrol(store, request, samples)
        report_enrolment(out, enrolment)
        return Status.DONE
    with chosen_store() as store:  # a refusal should come before the touches
        require_possible(store, request)
    with door_reader(spec) as reader:
        offer_speed(out, reader)
        report_enrolment(out, enrol_at(reader, chosen_site(), request, prompt, touches, timeout))
        show_outcome(reader, accepted=True)
    return Status.DONE


def _enrol_folder(out: Output, folder: Path, common: "Request", dpi: float | None) -> Status:
    from fpedge.workflows.crowd import enrol_all, entrants_in

    status = Status.DONE
    for request, outcome in enrol_all(chosen_site(), entrants_in(folder, common), dpi):
        if isinstance(outcome, Exception):
            who = {"user": request.user, "finger": request.finger}
            out.fail(f"{request.user}, {request.finger}: {outcome}", result="refused", **who)
            unusable = isinstance(outcome, UnusableCaptureError)
            status = max(status, Status.UNUSABLE if unusable else Status.FAILURE)
        else:
            report_enrolment(out, outcome)
    return status


def report_enrolment(out: Output, enrolment: "Enrolment") -> None:
    record, left_out = enrolment.record, enrolment.left_out
    count = len(record.templates)
    line = f"Enrolled the {record.finger} of {record.user} from {count} impression(s)."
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
        **record.summary(),
        "left_out": list(left_out),
        "captures": captures,
        "hint": hint,
    }
    fields["coverage"] = round(enrolment.coverage, 2)
    out.result({"result": "enrolled", **fields}, line, f"Quality: {scores}. {hint or ''}".strip())


@click.command("list")
@store_option
@json_option
@click.pass_obj
def list_fingers(out: Output) -> None:
    """List the enrolled fingers."""
    from fpedge.store.contents import require_whole
    from fpedge.store.records import owner_of
    from fpedge.store.vault import FINGER

    lost: set[str] = set()
    with chosen_store() as store:
        store.count_rows()
        keys = sorted(store.names(FINGER), key=owner_of)
        rows = [record.summary() for record in store.records(keys, lost)]
    for row in rows:
        out.result(row)
    if rows:
        out.text(*table([[key.upper() for key in rows[0]], *([*row.values()] for row in rows)]))
    else:
        out.text("Nobody is enrolled.")
    require_whole(lost)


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
