"""The time and memory of `backup`, `restore` and `rotate`, with one finger to a person.

python -m trials.store_size [FINGERS]

100,000 fingers need 18 GB of disk, in the folder that TMPDIR names, and some minutes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as changed

from fakes.doors import usual_location
from fpedge.bench.galleries import A_COMMIT, _fillers
from fpedge.bench.processes import MEASURED, peak_megabytes

BYTES_A_FINGER = 180_000  # the store twice, its snapshot, its draft, and the backup


def fill(fingers):
    records = _fillers(0)
    for first in range(0, fingers, A_COMMIT):
        with usual_location().open(write=True) as store:
            for number in range(first, min(first + A_COMMIT, fingers)):
                person = changed(store.new_person(f"Member Number {number}"), member_id=str(number))
                store.save_finger(person, replace(records[number % 2], person=person.key))


def measured(*arguments):
    """Returns the figures, and what the command printed."""
    began = time.monotonic()
    command = [sys.executable, "-c", MEASURED, "--json", *arguments]
    line, _, status = subprocess.check_output(command, text=True).partition("\n")
    seconds, result = round(time.monotonic() - began, 1), json.loads(line)
    assert "error" not in result, result
    return {"s": seconds, "peak_mb": peak_megabytes(status)}, result


def trial(fingers):
    assert shutil.disk_usage(".").free > fingers * BYTES_A_FINGER, "the disk is too small"
    fill(fingers)
    figures = {"fingers": fingers}
    figures["backup"], made = measured("backup", "backup")
    assert made["fingers"] == fingers
    figures["backup_mb"] = Path("backup").stat().st_size // 10**6
    os.environ["FPEDGE_RECOVERY_PHRASE"] = made["phrase"]
    figures["rotate"], _ = measured("rotate")
    figures["restore over the store"], over = measured("restore", "backup", "--replace")
    shutil.rmtree(usual_location().folder)
    figures["restore on a blank card"], blank = measured("restore", "backup")
    assert len(over["people"]) == len(blank["people"]) == fingers
    assert len(usual_location().read(lambda store: store.names("finger"))) == fingers
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        print(json.dumps(trial(int(sys.argv[1]) if sys.argv[1:] else 20_000)))
