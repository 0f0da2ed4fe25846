"""`verify`: whose finger is this?"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.options import (
    PATH,
    backend_option,
    checked_by,
    dpi_option,
    json_option,
    store_option,
)
from fpedge.cli.output import Output, Status
from fpedge.cli.place import chosen_site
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
    from fpedge.door.gate import Gate
    from fpedge.workflows.verify import Verdict

STATUSES = {"match": Status.DONE, "no-match": Status.NO_MATCH, "retry": Status.UNUSABLE}
PATIENCE = 1.0  # seconds to wait for a busy store, with someone at the door


@click.command()
@click.argument("images", nargs=-1, type=PATH)
@click.option("--user", callback=checked_by(clean_name), help="Compare with this person only.")
@click.option("--no-learn", is_flag=True, help="Do not keep a sure match as a further view.")
@backend_option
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
    from fpedge.door.gate import Gate

    require_files_for(dpi, images)
    gate = Gate(chosen_site(), user, learn=not no_learn)
    if not images:
        return _touch(out, gate, spec, timeout)
    with _remembering(out, gate):
        return max(_files(out, gate, images, dpi))


@contextmanager
def _remembering(out: Output, gate: "Gate") -> Iterator[None]:
    try:
        yield
    finally:
        try:
            if gate.has_news() and gate.site.exists():
                gate.flush(PATIENCE)
        except (StoreError, OSError) as error:  # a full or read-only card must not lock anyone out
            out.warn(f"nothing was learned or logged: {error}")


def _files(out: Output, gate: "Gate", paths: list[Path], dpi: float | None) -> Iterator[Status]:
    """Each image meets what the earlier ones taught, as each touch at a door does."""
    writable = True
    for path in paths:
        if writable and gate.judge.has_news():
            try:
                gate.flush(PATIENCE)
            except (StoreError, OSError):  # tried again, and told, at the end
                writable = False
        yield _file(out, gate, path, dpi)


def _file(out: Output, gate: "Gate", path: Path, dpi: float | None) -> Status:
    from fpedge.workflows.sample import Sample
    from fpedge.workflows.verify import Verdict

    try:
        return report_verdict(out, str(path), gate.image(Sample.read(path, dpi), "verify").verdict)
    except FpedgeError as error:
        out.fail(str(error), **_fields(str(path), Verdict("retry", hint=str(error))))
        return Status.FAILURE


def _touch(out: Output, gate: "Gate", spec: str | None, timeout: float) -> Status:
    from fpedge.workflows.touch import touch
    from fpedge.workflows.verify import Verdict

    with door_reader(spec) as reader, _remembering(out, gate):
        if decision := gate.pause_at(reader.info.identity, "verify"):
            return report_verdict(out, "reader", decision.verdict)
        try:
            capture = touch(reader, timeout, prompt)
        except NoFingerError as error:
            return report_verdict(out, "reader", Verdict("retry", hint=str(error)))
        decision = gate.touch(capture, reader.info.identity, "verify")
        status = report_verdict(out, "reader", decision.verdict)
        show_outcome(reader, accepted=status == Status.DONE)
    return status


def report_verdict(out: Output, image: str, verdict: "Verdict") -> Status:
    who = f"{verdict.record.user}, {verdict.record.finger} " if verdict.record else ""
    quality = verdict.quality
    figures = f"(score {verdict.score:.0f}; quality {quality.score}, {quality.condition} skin) "
    detail = who + (figures if quality.score else "") + (verdict.hint or "")
    out.result(_fields(image, verdict), f"{image}: {verdict.result}  {detail}".rstrip())
    return STATUSES[verdict.result]


def _fields(image: str, verdict: "Verdict") -> dict[str, Any]:
    return {
        "image": image,
        "result": verdict.result,
        "user": verdict.record and verdict.record.user,
        "finger": verdict.record and verdict.record.finger,
        "score": round(verdict.score, 2),
        "threshold": verdict.threshold and round(verdict.threshold, 2),
        "quality": verdict.quality.score,
        "condition": verdict.quality.condition,
        "hint": verdict.hint,
    }
