"""Whole commands and the service, from a cold start, on a store of the benchmark's own."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import Any

from fpedge.bench.stopwatch import Stopwatch
from fpedge.errors import FpedgeError
from fpedge.store import Location

RUNS, TOUCHES = 7, 20
BASELINE = "import numpy, cv2, onnxruntime"
# A child's own `ru_maxrss` starts from its parent's.
MEASURED = (
    "import sys; from fpedge.cli.main import run; run(sys.argv[1:]); "
    "print(open('/proc/self/status').read())"
)


def time_commands(location: Location, images: Sequence[Path]) -> dict[str, Any]:
    """Each image is verified once, so that a match has something to learn."""
    watch = Stopwatch()

    def python(*arguments: str | Path) -> str:
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=environment(location), capture_output=True, text=True)
        if done.returncode not in (0, 1, 3):
            raise FpedgeError(f"a command of the benchmark failed: {done.stderr.strip()}")
        return done.stdout

    for run in range(RUNS):
        watch.timed(BASELINE, python)("-c", BASELINE)
        watch.timed("fpedge --help", python)("-m", "fpedge", "--help")
        watch.timed("fpedge list", python)("-m", "fpedge", "list")
        watch.timed("fpedge verify", python)("-m", "fpedge", "verify", images[run % len(images)])
    times = watch.milliseconds()
    return {
        "ms": times,
        "verify_in_imports": times["fpedge verify"]["p50"] / times[BASELINE]["p50"],
        "verify_peak_mb": peak_megabytes(python("-c", MEASURED, "verify", images[0])),
    }


def time_service(location: Location, images: Sequence[Path]) -> dict[str, Any]:
    """With its page, no pins, and a folder for a reader."""
    watch, touches = Stopwatch(), location.folder.parent / "touches"
    touches.mkdir(exist_ok=True)
    for number, image in enumerate(images[:TOUCHES]):
        shutil.copyfile(image, touches / f"{number}.png")
    with serving(location, touches) as (pid, events):
        events, early = tee(events)
        watch.timed("service ready", wait_until_ready)(early)
        for _ in images[:TOUCHES]:
            next(event for event in events if event.get("result"))
        peak = peak_megabytes(Path(f"/proc/{pid}/status").read_text())
    return {"ms": watch.milliseconds(), "service_peak_mb": peak}


@contextmanager
def serving(location: Location, reader: Path) -> Iterator[tuple[int, Iterator[dict[str, Any]]]]:
    """Run the service. Yields its process id, and what it prints."""
    command = [sys.executable, "-m", "fpedge", "serve", "--json", "--reader", str(reader)]
    with subprocess.Popen(
        command, env=environment(location), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as service:

        def events() -> Iterator[dict[str, Any]]:
            yield from map(json.loads, service.stdout or [])
            raise FpedgeError("the benchmark's service stopped. Run `fpedge doctor`.")

        try:
            yield service.pid, events()
        finally:
            service.terminate()


def wait_until_ready(events: Iterator[dict[str, Any]]) -> str:
    """Returns the address of the service's page."""
    return str(next(event for event in events if event.get("event") == "ready")["page"])


def peak_megabytes(status: str) -> int:
    return round(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6)


def environment(location: Location) -> dict[str, str]:
    """Nothing of the user's door: not its store, settings or readers."""
    (settings := location.folder.parent / "door.toml").write_text("[page]\nport = 0\n")
    return os.environ | {
        "FPEDGE_STORE": str(location.folder),
        "FPEDGE_KEY_FILE": str(location.keys.ring.path),
        "FPEDGE_CONFIG": str(settings),
        "FPEDGE_READERS_FILE": str(location.folder.parent / "readers.json"),
    }
