"""Recordings of real readers, through pyusb and libusb under umockdev; then faults in a replay."""

import json
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fpedge_sensors import ReaderError, open_reader

READERS = {
    "uareu4500": ("optical", 561, (391, 384)),
    "upek-tcs1s": ("capacitive", 381, (270, 192)),
    "secugen-hamster-pro20": ("optical", 500, (400, 300)),
}


@pytest.fixture
def plugged_in(shared):
    """Run a command with a recorded reader attached, and no other."""
    if not shutil.which("umockdev-run"):
        pytest.skip("umockdev is not installed")

    def run(name, *arguments):
        folder = shared(f"captures/{name}")
        node = (folder / "device").read_text().splitlines()[0].removeprefix("P: ")
        mock = ["--device", folder / "device", "--pcap", f"/sys{node}={folder}/capture.pcapng"]
        command = ["umockdev-run", *mock, "--", sys.executable, "-m", "fpedge", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    return run


@pytest.fixture(params=READERS)
def recorded(request, plugged_in):
    done = plugged_in(request.param, "reader", "record", "traffic", "--yes")
    assert done.returncode == 0, done.stderr
    return request.param


def replayed():
    with open_reader("replay:traffic") as reader:
        return reader.capture(2)


def test_each_recording_decodes_to_its_reference(recorded, shared):
    taken = replayed()
    reference = np.asarray(Image.open(shared(f"captures/{recorded}/capture.png")).convert("L"))
    error = np.abs(taken.raw.astype(int) - reference)
    # The SecuGen's reference is also sharpened.
    assert error.mean() < 0.5 if recorded.startswith("secugen") else error.max() == 0
    assert (taken.sensor, taken.dpi, taken.image.shape) == READERS[recorded]


def test_a_short_read_or_an_unplugging_gives_no_image(recorded):
    heading, *calls = map(json.loads, Path("traffic").read_text().splitlines())
    # The emulated reader has no answer once the image is in, when the lift is waited for.
    calls = list(takewhile(lambda call: "error" not in call, calls))
    long_reads = [call for call in calls if len(call.get("gave", "")) > 3000]
    victim = long_reads[-2 if len(long_reads) > 1 else 0]
    for change in ({"gave": victim["gave"][:-200]}, {"error": "it was unplugged"}):
        victim |= change
        Path("traffic").write_text("\n".join(map(json.dumps, [heading, *calls])))
        with pytest.raises(ReaderError, match=change.get("error", "damaged|ends here|No finger")):
            replayed()


def test_verify_finds_the_reader_by_itself(plugged_in):
    done = plugged_in("upek-tcs1s", "verify", "--json")
    assert json.loads(done.stdout)["result"] in ("no-match", "retry")
    assert "Lift your finger" in done.stderr


def test_a_uareu_is_known_by_its_serial_number(plugged_in):
    (line,) = plugged_in("uareu4500", "reader", "list", "--json").stdout.splitlines()
    shown = plugged_in("uareu4500", "reader", "show", "--reader", json.loads(line)["reader"])
    assert "U.are.U {" in shown.stdout


def test_a_swipe_sensor_is_refused(plugged_in):
    assert "swipe" in plugged_in("upek-tcs4-swipe", "reader", "show").stderr
