"""The `reader` commands that need a finger, or stand in for one."""

import itertools
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from fpedge.cli.location import chosen_location
from fpedge.cli.options import PATH, json_option
from fpedge.cli.output import Output, Status, table
from fpedge.cli.reader_use import (
    chosen_reader,
    confirm,
    prompt,
    reader_option,
    timeout_option,
    yes_option,
)
from fpedge.system.private_files import create_private
from fpedge_sensors.spec import SIMULATED_FINGER

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture, Reader

HOLDS_A_PRINT = "What is written holds your fingerprint, unencrypted{}. Go on?"
count_option = click.option("--count", type=click.IntRange(1, 100), default=1, help="Touches.")


@click.command()
@timeout_option
@reader_option
@json_option
@click.pass_obj
def selftest(out: Output, timeout: float, spec: str | None) -> Status:
    """Check contrast, dirt, dead rows and the link, from touches of three different fingers."""
    from fpedge.fingerprints.reader_session import reader_session
    from fpedge.fingerprints.touch import Prompt
    from fpedge_firmware.selftest import check_images, check_link

    moments: dict[str, float] = {}

    def timed_prompt(step: Prompt) -> None:
        moments[step.kind] = time.monotonic()
        prompt(step)

    with chosen_reader(spec) as device:
        labels = ["any finger", "another finger", "a third finger"]
        with reader_session(device, chosen_location(), timeout, timed_prompt) as session:
            images = [session.capture(label).raw for label in labels]
        link = check_link(device, images[-1].size, session.arrived - moments["lift"])
    checks = check_images(images) + link
    for check in checks:
        out.result({**asdict(check), "advice": None if check.passed else check.advice})
    out.text(*table([[c.name, c.value, "ok" if c.passed else c.advice] for c in checks]))
    return Status.DONE if all(check.passed for check in checks) else Status.FAILURE


@click.command()
@click.option("--seconds", type=click.FloatRange(0, 60), default=1.5, help="For each signal.")
@reader_option
@json_option
@click.pass_obj
def light(out: Output, seconds: float, spec: str | None) -> None:
    """Show each signal on the reader's light, to be checked by eye."""
    from fpedge_sensors.reader import Signal

    with chosen_reader(spec) as device:
        for signal in get_args(Signal):
            out.result({"signal": signal}, f"Showing: {signal}")
            device.signal(signal)
            time.sleep(seconds)


@click.command()
@timeout_option
@reader_option
@json_option
@click.pass_obj
def wake(out: Output, timeout: float, spec: str | None) -> None:
    """Check that the wake pin, named as PORT?wake=GPIO, follows the finger."""
    from fpedge.fingerprints.touch import Prompt
    from fpedge_firmware.selftest import check_wake

    with chosen_reader(spec) as device:
        check_wake(device, timeout, lambda: prompt(Prompt("place")))
    out.result({"result": "works"}, "The wake pin works.")


@click.command()
@yes_option
@timeout_option
@reader_option
@json_option
@click.pass_obj
def calibrate(out: Output, yes: bool, timeout: float, spec: str | None) -> None:
    """Measure the shape of the reader's pixels, from one finger at two angles."""
    from fpedge_firmware.aspect import measure_dpi
    from fpedge_sensors.memory import Memory

    confirm(yes, "Fingers enrolled on this reader may have to be enrolled again. Go on?")
    with chosen_reader(spec) as device:
        labels = ["one finger, upright", "the same finger, a quarter turn sideways"]
        first, second = _captures(device, labels, timeout)
    dpi = [round(d) for d in measure_dpi(first.raw, second.raw, device.true_dpi or device.info.dpi)]
    if identity := device.info.identity:
        memory = Memory.load()
        memory.dpi[identity] = [float(d) for d in dpi]
        memory.save()
    kept = "This reader now uses it." if identity else "Give it to --reader as ?dpi=ACROSSxDOWN."
    out.result({"dpi": dpi, "saved": bool(identity)}, f"Measured {dpi[0]}x{dpi[1]} dpi. {kept}")


@click.command()
@click.argument("folder", type=PATH)
@click.option("--name", default="finger", help="Files are NAME_1.png, NAME_2.png and so on.")
@count_option
@yes_option
@timeout_option
@reader_option
@json_option
@click.pass_obj
def save(
    out: Output, folder: Path, name: str, count: int, yes: bool, timeout: float, spec: str | None
) -> None:
    """Save images in FOLDER, named as `fpedge eval` wants them."""
    from PIL import Image

    if "/" in name or "\0" in name:
        raise click.BadParameter("it cannot hold a slash.", param_hint="--name")
    confirm(yes, HOLDS_A_PRINT.format(""))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    unused = (p for n in itertools.count(1) if not (p := folder / f"{name}_{n}.png").exists())
    with chosen_reader(spec) as device:
        captures = _captures(device, _numbered(count), timeout)
    for capture, path in zip(captures, unused, strict=False):
        with create_private(path, "xb") as file:
            Image.fromarray(capture.image).save(file, "PNG", dpi=(capture.dpi, capture.dpi))
        out.result({"image": str(path), "dpi": capture.dpi}, f"Wrote {path}")


@click.command()
@click.argument("file", type=PATH)
@count_option
@yes_option
@timeout_option
@reader_option
@json_option
@click.pass_obj
def record(
    out: Output, file: Path, count: int, yes: bool, timeout: float, spec: str | None
) -> None:
    """Record a reader's traffic in FILE, failures included, for --reader replay:FILE."""

    confirm(yes, HOLDS_A_PRINT.format(", and any password of the module"))
    with create_private(file, "x") as traffic, chosen_reader(spec, traffic) as device:
        _captures(device, _numbered(count), timeout)
    out.result({"result": "recorded", "file": str(file)}, f"Wrote {file}")


@click.command()
@click.argument("model", type=click.Choice(["r307", "r503", "gt511"]))
@click.argument("images", nargs=-1, type=PATH)
@click.option("--timed", is_flag=True, help="Send no faster than a real line.")
@json_option
@click.pass_obj
def simulate(out: Output, model: str, images: list[Path], timed: bool) -> None:
    """Be a serial module, touched with IMAGES or a generated finger, until interrupted."""
    from contextlib import suppress
    from threading import Event

    from fpedge.imaging.files import load_scan
    from fpedge.synthetic.samples import endless_touches
    from fpedge_sensors import simulators

    prints = [load_scan(path).pixels for path in images]
    touches = itertools.cycle(prints) if prints else endless_touches(SIMULATED_FINGER)
    with (
        simulators.simulate(model, touches, timed=timed) as module,
        suppress(KeyboardInterrupt),
    ):
        out.result({"reader": module.port}, f"Use --reader {module.port}. Press Ctrl-C to stop.")
        Event().wait()


def _captures(device: Reader, labels: list[str], timeout: float) -> list[Capture]:
    from fpedge.fingerprints.reader_session import reader_session

    with reader_session(device, chosen_location(), timeout, prompt) as session:
        return [session.capture(label) for label in labels]


def _numbered(count: int) -> list[str]:
    return [f"{number + 1} of {count}" for number in range(count)]


COMMANDS = [selftest, light, wake, calibrate, save, record, simulate]
