"""`verify`: whose finger is this?"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fpedge.access.model import MAIN
from fpedge.access.names import clean_name
from fpedge.cli.location import chosen_location, chosen_paths
from fpedge.cli.options import (
    PATH,
    backend_option,
    checked_by,
    dpi_option,
    json_option,
    store_option,
)
from fpedge.cli.output import Output, Status
from fpedge.cli.pin_input import read_pin
from fpedge.cli.reader_use import (
    door_reader,
    prompt,
    reader_option,
    require_files_for,
    show_outcome,
    timeout_option,
)
from fpedge.errors import FpedgeError, StoreError
from fpedge.system.progress import progress
from fpedge_sensors.errors import NoFingerError

if TYPE_CHECKING:
    from fpedge.access.model import Person
    from fpedge.door.attempts import Attempt
    from fpedge.door.decider import Decider
    from fpedge.door.recorder import Recorder
    from fpedge.fingerprints.verifier import Verdict

STATUSES = {"match": Status.DONE, "no-match": Status.NO_MATCH, "retry": Status.UNUSABLE}
WHERE = "verify"
PATIENCE = 1.0  # seconds to wait for a busy store, with someone at the door


class _Asked(NamedTuple):
    pin: str | None
    output: str


@click.command()
@click.argument("images", nargs=-1, type=PATH)
@click.option("--user", callback=checked_by(clean_name), help="Compare with this person only.")
@click.option("--no-learn", is_flag=True, help="Do not keep a sure match as a further view.")
@click.option(
    "--pin", "has_pin", is_flag=True, help="Read a PIN first, for wherever one is needed."
)
@click.option(
    "--output", metavar="NAME", default=MAIN, show_default=True, help="That is asked for."
)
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
    has_pin: bool,
    output: str,
    dpi: float | None,
    timeout: float,
    spec: str | None,
) -> Status:
    """Say whose finger each of IMAGES shows, or is on the reader. Exits 0 only if all match."""
    from fpedge.inference.loading import loading_meanwhile

    with loading_meanwhile():
        from fpedge.access.events import Kind
        from fpedge.door.decider import Decider
        from fpedge.door.recorder import Recorder

    require_files_for(dpi, images)
    recorder = Recorder(location := chosen_location())
    if output != MAIN:
        from fpedge.door.requests import known_output

        output = known_output(location, chosen_paths(), output)
    decider = Decider(location, recorder, Kind.VERIFIED, user, learn=not no_learn)
    asked = _Asked(read_pin("The PIN") if has_pin else None, output)
    if not images:
        return _touch(out, decider, recorder, asked, spec, timeout)
    with _recording(out, recorder):
        return max(_files(out, decider, recorder, asked, images, dpi))


@contextmanager
def _recording(out: Output, recorder: Recorder) -> Iterator[None]:
    try:
        yield
    finally:
        try:
            if recorder.has_news():
                recorder.flush(PATIENCE)
        except (StoreError, OSError) as error:  # a full or read-only card must not lock anyone out
            out.warn(f"nothing was learned or logged: {error}")


def _files(
    out: Output,
    decider: Decider,
    recorder: Recorder,
    asked: _Asked,
    paths: list[Path],
    dpi: float | None,
) -> Iterator[Status]:
    """Each image meets what the earlier ones taught, as each touch at a door does."""
    writable = True
    for path in progress(paths, "verifying"):
        if writable and recorder.has_writes():
            try:
                recorder.flush(PATIENCE)
            except StoreError, OSError:  # tried again, and told, at the end
                writable = False
        yield _file(out, decider, asked, path, dpi)


def _file(out: Output, decider: Decider, asked: _Asked, path: Path, dpi: float | None) -> Status:
    from fpedge.fingerprints.sample import Sample
    from fpedge.fingerprints.verifier import Verdict

    try:
        attempt = decider.image(Sample.read(path, dpi), WHERE, *asked)
    except FpedgeError as error:
        out.fail(str(error), **_fields(str(path), Verdict("retry", hint=str(error)), None))
        return Status.FAILURE
    return report_verdict(out, str(path), attempt.verdict, attempt.person)


def _touch(
    out: Output,
    decider: Decider,
    recorder: Recorder,
    asked: _Asked,
    spec: str | None,
    timeout: float,
) -> Status:
    """A match is printed as soon as it is sure. The status waits for the whole image."""
    from fpedge.door.touch import Touch
    from fpedge.fingerprints.verifier import Verdict

    def opened(early: Attempt) -> None:
        report_verdict(out, "reader", early.verdict, early.person)

    try:
        # The touch is stored before a service has the reader back, and could meet its residue.
        with door_reader(spec) as reader, _recording(out, recorder):
            if not (attempt := decider.pause_at(reader.info.identity, WHERE)):
                touch = Touch(reader, decider, WHERE, opened, asked.output)
                touch.wait(timeout, prompt)
                if attempt := touch.decide():
                    attempt = decider.enter_pin(attempt, asked.pin)
                show_outcome(reader, accepted=not attempt or attempt.outcome == "opened")
    except NoFingerError as error:
        return report_verdict(out, "reader", Verdict("retry", hint=str(error)), None)
    if not attempt:
        return Status.DONE
    return report_verdict(out, "reader", attempt.verdict, attempt.person)


def report_verdict(out: Output, image: str, verdict: Verdict, person: Person | None) -> Status:
    who = f"{person.name}, {verdict.record.finger} " if person and verdict.record else ""
    quality = verdict.quality
    figures = f"(score {verdict.score:.0f}; quality {quality.score}, {quality.condition} skin) "
    detail = who + (figures if quality.score else "") + (verdict.hint or "")
    out.result(_fields(image, verdict, person), f"{image}: {verdict.result}  {detail}".rstrip())
    return STATUSES[verdict.result]


def _fields(image: str, verdict: Verdict, person: Person | None) -> dict[str, Any]:
    return {
        "image": image,
        "result": verdict.result,
        "user": person and person.name,
        "finger": verdict.record and verdict.record.finger,
        "score": round(verdict.score, 2),
        "threshold": verdict.threshold and round(verdict.threshold, 2),
        "quality": verdict.quality.score,
        "condition": verdict.quality.condition,
        "hint": verdict.hint,
    }
