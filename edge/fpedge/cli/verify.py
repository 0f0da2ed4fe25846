"""`verify`: whose finger is this?"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.options import PATH, checked_by, chosen_store, dpi_option, json_option, store_option
from fpedge.cli.output import Output, Status
from fpedge.cli.touching import (
    door_reader,
    prompt,
    reader_option,
    require_files_for,
    show_outcome,
    timeout_option,
)
from fpedge.errors import FpedgeError, StoreError
from fpedge.names import clean_name
from fpedge_sensors.errors import NoFingerError

if TYPE_CHECKING:
    from fpedge.recognition.template import Template
    from fpedge.store import Record
    from fpedge.workflows.verify import Verdict

STATUSES = {"match": Status.DONE, "no-match": Status.NO_MATCH, "retry": Status.UNUSABLE}
LEARNING_PATIENCE = 0.2  # seconds to wait for a busy store, with someone at the door


@click.command()
@click.argument("images", nargs=-1, type=PATH)
@click.option("--user", callback=checked_by(clean_name), help="Compare with this person only.")
@click.option("--no-learn", is_flag=True, help="Do not keep a sure match as a further view.")
@dpi_option
@timeout_option
@reader_option
@store_option
@json_option
@click.pass_obj
def verify(
    out: Output,
    images: list[Path],
    user: str | None,
    no_learn: bool,
    dpi: float | None,
    timeout: float,
    spec: str | None,
) -> Status:
    """Say whose finger each of IMAGES shows, or is on the reader. Exits 0 only if all match."""
    require_files_for(dpi, images)
    judge = _Judge(out, user, learn=not no_learn)
    status = max(judge.file(path, dpi) for path in images) if images else judge.touch(spec, timeout)
    judge.remember()
    return status


class _Judge:
    def __init__(self, out: Output, user: str | None, learn: bool) -> None:
        self._out, self._user, self._learn = out, user, learn
        self._lessons: list[tuple[Record, Template]] = []
        self._read_store()

    def file(self, path: Path, dpi: float | None) -> Status:
        from fpedge.api import extract
        from fpedge.workflows.verify import Verdict

        try:
            return self._decide(str(path), extract(path, dpi))
        except FpedgeError as error:
            self._out.fail(str(error), **_fields(str(path), Verdict("retry", hint=str(error))))
            return Status.FAILURE

    def touch(self, spec: str | None, timeout: float) -> Status:
        from fpedge.api import extract
        from fpedge.workflows.touch import touch
        from fpedge.workflows.verify import Verdict

        with door_reader(spec) as reader:
            try:
                # Someone may have been deleted during the wait.
                capture = touch(reader, timeout, prompt, taken=self._read_store)
            except NoFingerError as error:
                report_verdict(self._out, "reader", Verdict("retry", hint=str(error)))
                return Status.UNUSABLE
            status = self._decide("reader", extract(capture.image, capture.dpi))
            show_outcome(reader, accepted=status == Status.DONE)
        return status

    def remember(self) -> None:
        from fpedge.workflows.learn import remember

        if not self._lessons:
            return
        try:
            with chosen_store(write=True, patience=LEARNING_PATIENCE) as store:
                remember(store, self._lessons)
        except (StoreError, OSError) as error:  # a full or read-only card must not lock anyone out
            self._out.warn(f"nothing was learned: {error}")

    def _read_store(self) -> None:
        from fpedge.inference.loading import current_manifest
        from fpedge.workflows.roll import Roll

        with chosen_store() as store:
            self._contents = contents = store.read()
        records = contents.require_owned_by(self._user) if self._user else contents.records
        self._roll = Roll(records.values(), current_manifest())

    def _decide(self, label: str, probe: "Template") -> Status:
        from fpedge.workflows import verify as workflow
        from fpedge.workflows.learn import new_view

        verdict = workflow.verify(probe, self._roll)
        if verdict.result == "no-match":
            self._contents.require_undamaged()  # the owner's record may be the damaged one
        report_verdict(self._out, label, verdict)
        if self._learn and verdict.record and (view := new_view(probe, verdict.record, self._roll)):
            self._lessons.append((verdict.record, view))
        return STATUSES[verdict.result]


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
