"""`verify`: whose finger is this?"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.options import PATH, checked_by, chosen_store, dpi_option, json_option, store_option
from fpedge.cli.output import Output, Status
from fpedge.errors import FpedgeError, StoreError
from fpedge.names import clean_name

if TYPE_CHECKING:
    from fpedge.workflows.verify import Verdict

STATUSES = {"match": Status.DONE, "no-match": Status.NO_MATCH, "retry": Status.UNUSABLE}
LEARNING_PATIENCE = 0.2  # seconds to wait for a busy store, with someone at the door


@click.command()
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option("--user", callback=checked_by(clean_name), help="Compare with this person only.")
@click.option(
    "--learn/--no-learn", default=True, help="Keep sure matches as further views.  [default: learn]"
)
@dpi_option
@store_option
@json_option
@click.pass_obj
def verify(
    out: Output, images: list[Path], user: str | None, learn: bool, dpi: float | None
) -> Status:
    """Say whose finger each of IMAGES shows. Exits 0 only if all of them match."""
    from fpedge.api import extract
    from fpedge.inference.loading import current_manifest
    from fpedge.workflows import verify as workflow
    from fpedge.workflows.learn import new_view, remember
    from fpedge.workflows.roll import Roll

    with chosen_store() as store:
        contents = store.read()
    records = contents.require_owned_by(user) if user else contents.records
    roll = Roll(records.values(), current_manifest())
    lessons = []

    def judge(path: Path) -> Status:
        try:
            probe = extract(path, dpi)
            verdict = workflow.verify(probe, roll)
            if verdict.result == "no-match":
                contents.require_undamaged()  # the owner's record may be the damaged one
        except FpedgeError as error:
            out.fail(str(error), **_fields(str(path), workflow.Verdict("retry", hint=str(error))))
            return Status.FAILURE
        report_verdict(out, str(path), verdict)
        if learn and verdict.record and (view := new_view(probe, verdict.record, roll)):
            lessons.append((verdict.record, view))
        return STATUSES[verdict.result]

    status = max(map(judge, images))
    if lessons:
        try:
            with chosen_store(write=True, patience=LEARNING_PATIENCE) as store:
                remember(store, lessons)
        except (StoreError, OSError) as error:  # a full or read-only card must not lock anyone out
            out.warn(f"nothing was learned: {error}")
    return status


def report_verdict(out: Output, image: str, verdict: "Verdict") -> None:
    if verdict.record:
        detail = f"{verdict.record.user}, {verdict.record.finger} (score {verdict.score:.0f})"
    else:
        detail = verdict.hint or f"(best score {verdict.score:.0f})"
    out.result(_fields(image, verdict), f"{image}: {verdict.result}  {detail}")


def _fields(image: str, verdict: "Verdict") -> dict[str, Any]:
    return {
        "image": image,
        "result": verdict.result,
        "user": verdict.record and verdict.record.user,
        "finger": verdict.record and verdict.record.finger,
        "score": round(verdict.score, 2),
        "hint": verdict.hint,
    }
