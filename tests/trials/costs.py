"""What a large roster, a backup and an opening cost. Run it on an idle machine, on a real disk.

PYTHONPATH=tests python -m trials.costs PEOPLE
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import cv2

from fakes.doors import Hands, Socket, eventually, usual_location
from fpedge.bench.galleries import _fillers

FPEDGE = [sys.executable, "-m", "fpedge", "--json"]
OPENINGS = 50  # two pages of the log


def measured(*arguments):
    began = time.monotonic()
    command = subprocess.Popen([*FPEDGE, *arguments], stdout=subprocess.DEVNULL)
    peak = 0
    while command.poll() is None:
        peak = figure(command, "status", "VmHWM") or peak
        time.sleep(0.01)
    seconds = round(time.monotonic() - began, 2)
    return {"status": command.returncode, "s": seconds, "peak_mb": peak * 1024 // 10**6}


def figure(process, file, name):
    text = Path(f"/proc/{process.pid}/{file}").read_text()
    return int(text.partition(f"{name}:")[2].split()[0]) if name in text else 0


def rosters(people):
    def imported(headings, rows, *options):
        Path("roster.csv").write_text("\n".join([headings, *rows]))
        return measured("people", "import", "roster.csv", *options)

    def members(year, count=people, notes=""):
        return (f"{n},Member {n},{year}-03-31,no,{notes}" for n in range(count))

    headings, apart = "id,name,until,suspended,notes", ("--store", "apart")
    return {
        "roster, all new": imported(headings, members(2998)),
        "roster, all changed": imported(headings, members(2999)),
        "16 MB, of those people": imported(
            headings, members(2999, notes="x" * (16_400_000 // people - 40))
        ),
        "16 MB, of one letter a row": imported("name", ["a"] * 8_000_000),
        "16 MB, of 100,000 new people": imported(
            headings, members(2999, 100_000, "x" * 125), *apart
        ),
    }


@contextmanager
def door():
    Path("door.toml").write_text("[page]\nenabled = false")
    plug, hand = Socket(), Hands()
    command = [*FPEDGE, "serve", "--config", "door.toml", "--reader", plug.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        rows = map(json.loads, service.stdout)
        next(row for row in rows if row["event"] == "ready")

        def touch():
            plug.waiting.put(hand(1))
            return next(row["event"] for row in rows if row.get("result"))

        try:
            yield service, touch
        finally:
            service.terminate()
            plug.unplug()


def bytes_an_opening(service, touch):
    """All that the service writes, for openings that leave ada's record as it was."""

    def record():
        return usual_location().read(lambda s: s.records_of(s.require_person("ada").key))

    sizes = []
    while len(sizes) < OPENINGS:
        before, written, event = record(), figure(service, "io", "wchar"), touch()
        time.sleep(0.5)
        if event == "opened" and record() == before:
            sizes.append((figure(service, "io", "wchar") - written) // 1000)
    return {"median_kb": median(sizes), "mean_kb": round(mean(sizes)), "largest_kb": max(sizes)}


def suspension_during_a_backup(touch):
    """From starting the command until the door has refused a touch that came after it."""
    with subprocess.Popen([*FPEDGE, "backup", "backup"], stdout=subprocess.DEVNULL) as backup:
        eventually(lambda: figure(backup, "io", "wchar") > 10**6)
        began = time.monotonic()
        assert measured("people", "set", "ada", "--suspend")["status"] == 0
        while (event := touch()) == "retry":
            pass
        seconds = round(time.monotonic() - began, 2)
        assert (event, backup.poll()) == ("denied", None)
    measured("people", "set", "ada", "--resume")
    return seconds


def trial(people):
    figures, hand = rosters(people), Hands()
    crowd = [record for number in range(20) for record in _fillers(number)]
    with usual_location().open(write=True) as store:
        for number, person in enumerate(store.people()):
            store.save_finger(person, replace(crowd[number % len(crowd)], person=person.key))
    files = [f"{n}.png" for n in range(4)]
    for file in files:
        cv2.imwrite(file, hand(1))
    measured("enroll", "ada", *files)
    with door() as (service, touch):
        figures["an opening"] = bytes_an_opening(service, touch)
        figures["suspension_s"] = [suspension_during_a_backup(touch) for _ in range(5)]
    return figures | {"backup": measured("backup", "backup")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        print(json.dumps(trial(int(sys.argv[1]))))
