"""What the commands that use a reader share: choosing it, and prompts on standard error."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from fpedge.cli.output import Output, describe_quality
from fpedge.cli.place import chosen_site, share_reader_memory, store_folder
from fpedge_sensors.errors import ReaderError

if TYPE_CHECKING:
    from fpedge.workflows.touch import Event
    from fpedge_sensors import Reader

SIMULATED_FINGER = 2

reader_option = click.option(
    "--reader",
    "spec",
    envvar="FPEDGE_READER",
    metavar="SPEC",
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
def chosen_reader(spec: str | None, record: IO[str] | None = None) -> Iterator["Reader"]:
    """If the service holds it, the service lets go until the block ends."""
    from fpedge.door.control import ask_service

    share_reader_memory()
    with (
        ask_service(store_folder(), borrow=spec) as lent,
        plain_reader(lent["spec"] if lent else spec, record) as reader,
    ):
        yield reader


@contextmanager
def plain_reader(spec: str | None, record: IO[str] | None = None) -> Iterator["Reader"]:
    from fpedge_sensors import open_reader

    with ExitStack() as stack:
        if spec and spec.startswith("sim:"):
            from fpedge.synthetic.samples import endless_touches
            from fpedge_sensors.simulators import MODELS, simulate

            model = spec.removeprefix("sim:")
            if model not in MODELS:
                raise click.BadParameter(f"simulate one of {', '.join(MODELS)}.")
            spec = stack.enter_context(simulate(model, endless_touches(SIMULATED_FINGER))).port
        yield stack.enter_context(open_reader(spec, record))


@contextmanager
def door_reader(spec: str | None) -> Iterator["Reader"]:
    """The paired reader, with the networks loaded before anyone waits for them."""
    from fpedge.inference.loading import current_networks
    from fpedge.store.pairing import require_paired

    current_networks()
    with chosen_reader(spec) as reader:
        require_paired(chosen_site(), spec, reader.info.identity)
        yield reader


def offer_speed(out: Output, reader: "Reader") -> None:
    from fpedge_firmware.settings import SAFE_BAUDS, could_be_faster, set_baud

    if not could_be_faster(reader):
        return
    if not sys.stdin.isatty():
        out.warn(f"images would arrive sooner after: fpedge reader set --baud {SAFE_BAUDS[-1]}")
    elif click.confirm(f"Speed the reader up to {SAFE_BAUDS[-1]} baud?", default=True, err=True):
        set_baud(reader, SAFE_BAUDS[-1])


def show_outcome(reader: "Reader", accepted: bool) -> None:
    with suppress(ReaderError):  # it has been reported, and stands
        reader.signal("accepted" if accepted else "refused")


def require_files_for(dpi: float | None, images: list[Path]) -> None:
    if dpi and not images:
        raise click.UsageError("--dpi is for files. For a reader, use --reader 'SPEC?dpi=500'.")


def prompt(event: "Event") -> None:
    live = sys.stderr.isatty()
    if event.kind == "waiting":
        return
    if event.kind == "receiving":
        if live:
            click.echo(f"\rReceiving {event.done:4.0%}\r", nl=False, err=True)
        return
    place = f"Touch the sensor ({event.label})." if event.label else "Touch the sensor."
    words = {"place": place, "lift": "Lift your finger."}
    line = describe_quality(event.quality) if event.quality else words[event.kind]
    line = f"{line} {event.advice}".rstrip()
    click.echo(("\033[K" if live else "") + line, err=True)


def confirm(yes: bool, question: str) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise click.UsageError(f"{question} Add --yes to say so.")
    click.confirm(question, abort=True, err=True)
