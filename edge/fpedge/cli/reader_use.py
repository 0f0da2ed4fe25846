"""What the commands that use a reader share: choosing it, and prompts on standard error."""

import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

import fpedge_sensors
from fpedge.cli.location import chosen_location, share_reader_memory, store_folder
from fpedge.cli.options import checked_by
from fpedge.cli.output import Output, describe_quality
from fpedge_sensors.errors import NoFingerError

if TYPE_CHECKING:
    from fpedge.fingerprints.touch import Prompt
    from fpedge_sensors import Reader


def _known_model(spec: str) -> str:
    if spec.startswith("sim:"):
        from fpedge_sensors.simulators import model_named

        model_named(spec.removeprefix("sim:").partition("?")[0])
    return spec


reader_option = click.option(
    "--reader",
    "spec",
    envvar="FPEDGE_READER",
    metavar="SPEC",
    callback=checked_by(_known_model),
    help="A serial port, usb, a folder, or sim:r503.  [default: FPEDGE_READER, or the one found]",
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=30.0,
    show_default=True,
    help="Seconds to wait for a finger.",
)


@contextmanager
def chosen_reader(
    spec: str | None, record: IO[str] | None = None, enrolling: str | None = None
) -> Iterator[Reader]:
    """The reader, which a running service lets go of until the block ends."""
    from fpedge.door.borrowing import borrowed_reader

    share_reader_memory()
    with borrowed_reader(store_folder(), spec, enrolling, record) as reader:
        yield reader


def plain_reader(spec: str | None, record: IO[str] | None = None) -> Reader:
    """`open_reader`, with the drivers loaded only once it is called."""
    return fpedge_sensors.open_reader(spec, record)


@contextmanager
def door_reader(spec: str | None, enrolling: str | None = None) -> Iterator[Reader]:
    """The paired reader, with the networks loaded before anyone waits for them."""
    from fpedge.admin.pairing import require_paired
    from fpedge.inference.loading import current_networks

    current_networks()
    location = chosen_location(create=bool(enrolling))
    with chosen_reader(spec, enrolling=enrolling) as reader:
        require_paired(location, spec, reader.info)
        yield reader


@contextmanager
def enrolling_reader(out: Output, spec: str | None, name: str, timeout: float) -> Iterator[Reader]:
    """The door's reader, after an offer to speed it up. The door has it while that waits."""
    from fpedge_firmware.settings import SAFE_BAUDS, could_be_faster, speed_up

    with door_reader(spec, name) as reader:
        is_slow = could_be_faster(reader)
        if not (is_slow and sys.stdin.isatty()):
            if is_slow:
                out.warn(
                    f"images would arrive sooner after: fpedge reader set --baud {SAFE_BAUDS[-1]}"
                )
            yield reader
            return
    faster = _ask_within(timeout, f"Speed the reader up to {SAFE_BAUDS[-1]} baud?")
    with door_reader(spec, name) as reader:
        if faster:
            speed_up(reader)
        yield reader


def _ask_within(seconds: float, question: str) -> bool:
    """With no answer the owner has left, and whoever touches next must not be enrolled."""
    click.echo(f"{question} [Y/n]: ", nl=False, err=True)
    if not select.select([sys.stdin], [], [], seconds)[0]:
        raise NoFingerError(f"No answer came within {seconds:g} seconds. Nothing was enrolled.")
    if not (answer := sys.stdin.readline()):
        raise click.Abort
    return answer.strip().lower() in ("", "y", "yes")


def show_outcome(reader: Reader, accepted: bool) -> None:
    from fpedge.fingerprints import touch  # it brings numpy, which `--help` does not need

    touch.show_outcome(reader, accepted)


def require_files_for(dpi: float | None, images: list[Path]) -> None:
    if dpi and not images:
        raise click.UsageError("--dpi is for files. For a reader, use --reader 'SPEC?dpi=500'.")


def prompt(step: Prompt) -> None:
    live = sys.stderr.isatty()
    if step.kind in ("waiting", "finished"):
        return
    if step.kind == "receiving":
        if live:
            click.echo(f"\rReceiving {step.done:4.0%}\r", nl=False, err=True)
        return
    line = describe_quality(step.quality) if step.quality else step.instruction
    line = f"{line} {step.advice}".rstrip()
    click.echo(("\033[K" if live else "") + line, err=True)


def confirm(yes: bool, question: str) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise click.UsageError(f"{question} Add --yes to say so.")
    click.confirm(question, abort=True, err=True)
