"""How long the Python API takes to decide, beside the service. Run it on an idle machine.

PYTHONPATH=tests python -m trials.api_speed [FINGERS]

A service, `verify` and `verify_touch` each get their own copy of one store, and the same frames
in turn. The service's time is the one that it logs for judging a whole frame.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, before numpy loads

import fpedge
from fakes.doors import Socket, usual_location
from fpedge import testing
from fpedge.bench.galleries import grow_store

OWNERS, TOUCHES, WARM_UP = 4, 44, 4
REST = 0.25  # seconds after each touch, in which its log entry is written


@contextmanager
def service_at(socket):
    """Yields a function that waits for the next touch, and returns the seconds to judge it."""
    Path("door.toml").write_text("[page]\nenabled = false")
    options = "--store", "service", "--config", "door.toml", "--reader", socket.path
    with subprocess.Popen(
        [sys.executable, "-m", "fpedge", "serve", *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"FPEDGE_DEBUG": "1"},
    ) as service:
        found = (re.search(r"a touch scored \d+ in ([\d.]+) s", line) for line in service.stderr)
        try:
            yield lambda: float(next(filter(None, found))[1])
        finally:
            service.terminate()


def measure(fingers):
    list(grow_store(usual_location("service"), [], [fingers - OWNERS]))
    with fpedge.open_store("service") as store:
        for number in range(OWNERS):
            store.enroll(f"owner {number}", testing.finger(number))
    images = [testing.finger(number, 4 + TOUCHES)[4:] for number in range(OWNERS)]
    seconds = {"service": [], "verify": [], "verify_touch": []}
    with ExitStack() as stack:
        by_image, by_touch = (
            stack.enter_context(fpedge.open_store(shutil.copytree("service", name)))
            for name in ("images", "touches")
        )
        door, kiosk = Socket("door"), Socket("kiosk")
        stack.callback(door.unplug), stack.callback(kiosk.unplug)
        next_time = stack.enter_context(service_at(door))
        reader = stack.enter_context(by_touch.reader(kiosk.path))
        for turn in range(TOUCHES):
            image = images[turn % OWNERS][turn // OWNERS]
            door.waiting.put(image)
            seconds["service"].append(next_time())
            time.sleep(REST)

            frame, began = door.module.frame_of(image), time.monotonic()
            assert by_image.verify(frame)
            seconds["verify"].append(time.monotonic() - began)
            time.sleep(REST)

            kiosk.waiting.put(image)
            assert by_touch.verify_touch(reader)
            seconds["verify_touch"].append(time.monotonic() - reader.touched_at)
            time.sleep(REST)
    ms = {name: 1000 * median(each[WARM_UP:]) for name, each in seconds.items()}
    return {
        "fingers": fingers,
        "touches": TOUCHES - WARM_UP,
        "median_ms": {name: round(one, 1) for name, one in ms.items()},
        "over_service": {name: round(ms[name] / ms["service"], 3) for name in list(ms)[1:]},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, chdir(folder):
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder)
        os.environ["FPEDGE_KEY_FILE"] = f"{folder}/keys"
        print(json.dumps(measure(int(sys.argv[1]) if sys.argv[1:] else 200)))
