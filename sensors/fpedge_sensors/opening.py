"""Find readers, and open the one that a spec names."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.folder import FolderReader
from fpedge_sensors.memory import Memory
from fpedge_sensors.reader import Capture, Info, Reader
from fpedge_sensors.spec import Spec, parse_spec
from fpedge_sensors.traffic import Recorder, Replay
from fpedge_sensors.uart import ports, probe
from fpedge_sensors.uart.line import Line
from fpedge_sensors.usb import catalogue
from fpedge_sensors.usb.device import Device

__all__ = ["Capture", "Reader", "find_readers", "open_reader"]


def open_reader(spec: str | None = None, record: IO[str] | None = None) -> Reader:
    """The reader that `spec` names, else FPEDGE_READER, else the only one attached.

    With `record`, all traffic is written to that file, for a `replay:` spec.
    """
    wanted, memory = parse_spec(spec or os.environ.get("FPEDGE_READER", "")), Memory.load()
    if wanted.kind == "auto":
        wanted = _only_reader(wanted)
    reader = _open(wanted, memory, record)
    across, down = wanted.dpi or memory.dpi.get(reader.info.identity or "", (0, 0))
    reader.is_simulated = wanted.kind == "sim"
    reader.true_dpi = (across, down) if across else None
    return reader


def find_readers() -> dict[str, Info | ReaderError]:
    """By spec: each reader attached, or why a place where one may be cannot be used."""
    found: dict[str, Info | ReaderError] = {}
    for spec in [*catalogue.attached(), *ports.candidates()]:
        try:
            with open_reader(spec) as reader:
                found[spec] = reader.info
        except ReaderError as error:
            found[spec] = error
    return found


def _only_reader(wanted: Spec) -> Spec:
    """A supported USB reader comes first, so that no serial port is disturbed needlessly."""
    specs, troubles = list(catalogue.attached()) or ports.candidates(), ""
    if len(specs) > 1 and not specs[0].startswith("usb:"):
        found = find_readers()
        specs = [spec for spec, info in found.items() if isinstance(info, Info)]
        troubles = "".join(f" {error}" for error in found.values() if isinstance(error, Exception))
    if not specs:
        raise ReaderError(
            "no reader was found. Plug one in (USB needs libusb-1.0), name it with --reader, "
            f"or give image files.{troubles}"
        )
    if len(specs) > 1:
        raise ReaderError(
            f"several readers were found: {', '.join(specs)}. Name one with --reader."
        )
    only = parse_spec(specs[0])
    return replace(wanted, kind=only.kind, place=only.place)


def _line(spec: Spec) -> Line:
    if spec.kind != "sim":
        return Line(spec.place)
    from fpedge_sensors.simulators.line import SimulatedLine

    return SimulatedLine(spec.place)


def _open(spec: Spec, memory: Memory, record: IO[str] | None) -> Reader:
    if spec.kind == "folder":
        return FolderReader(Path(spec.place))
    transport: Any
    if spec.kind == "replay":
        transport = Replay(Path(spec.place))
        heading = transport.heading
    elif spec.kind == "usb":
        model, device = catalogue.choose(spec.place)
        transport, heading = Device(device), {"usb": model}
    else:
        transport, heading = _line(spec), {"credentials": probe.credentials(spec, memory)}
    with ExitStack() as on_failure:
        on_failure.callback(transport.close)
        if record and spec.kind != "replay":
            transport = Recorder(transport, record, **heading)
        if heading.get("usb") in catalogue.DRIVERS:
            reader: Reader = catalogue.DRIVERS[heading["usb"]](transport)
        else:
            reader = probe.connect(transport, spec, heading.get("credentials", []))
        on_failure.pop_all()
    return reader
