"""How soon a desk's lockdown holds at every door, and a door's memory. Run it on an idle machine.

    PYTHONPATH=tests python -m trials.lockdown DOORS PEOPLE

Each door is a service of its own, on one Mosquitto. A time runs from starting the command
until the last service has printed that it is locked down.
"""

import json
import os
import queue
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Thread

from PIL import Image

from fakes.doors import Broker, add_records
from fakes.sites import Member, converged, found_site
from fpedge.admin.site import change_broker
from fpedge.bench.galleries import _fillers
from fpedge.sync import membership

ROUNDS = 10


def listen(service, heard):
    for line in service.stdout:
        if (row := json.loads(line))["event"] in ("ready", "mode"):
            heard.put((time.monotonic(), row.get("detail") or "ready"))


def last_of(heard, count, word):
    times, details = zip(*(heard.get(timeout=120) for _ in range(count)), strict=True)
    assert all(detail.startswith(word) for detail in details), details
    return max(times)


def trial(count, people, stack):
    (broker := Broker()).start()
    stack.callback(broker.stop)
    desk, doors, heard = Member("desk"), [Member(f"door{n}") for n in range(count)], queue.Queue()
    found_site(desk.location, *(door.location for door in doors), desk=True)
    for member in (desk, *doors):
        change_broker(member.location, membership.Broker("127.0.0.1", broker.port, False))
    crowd = [record for number in range(5) for record in _fillers(number)]
    with desk.location.open(write=True) as store:
        add_records(store, (replace(crowd[n % len(crowd)], person=f"p{n}") for n in range(people)))
    Path("idle").mkdir()
    Image.new("L", (64, 64), 255).save("idle/blank.png")
    Path("door.toml").write_text("[page]\nport = 0")
    for door in doors:
        options = "--config", "door.toml", "--reader", "idle"
        door.service = door.start("serve", *options, stdout=PIPE, stderr=DEVNULL)
        stack.callback(door.stop)
        Thread(target=listen, args=(door.service, heard), daemon=True).start()
    last_of(heard, count, "ready")
    with desk.start("site", "sync", "--follow", stdout=DEVNULL) as following:
        try:
            converged([desk, *doors], 300)
        finally:
            following.kill()
    figures = {"doors": count, "people": people, "locked_down_s": [], "confirmed_s": []}
    for _ in range(ROUNDS):
        time.sleep(2)
        began = time.monotonic()
        assert desk.run("door", "lockdown")[0]["unconfirmed"] == []
        figures["confirmed_s"].append(round(time.monotonic() - began, 2))
        figures["locked_down_s"].append(round(last_of(heard, count, "lockdown") - began, 2))
        desk.run("door", "normal")
        last_of(heard, count, "normal")
    peaks = (Path(f"/proc/{door.service.pid}/status").read_text() for door in doors)
    return figures | {
        "peak_mb": max(int(p.split("VmHWM:")[1].split()[0]) for p in peaks) * 1024 // 10**6
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        os.chdir(folder)
        os.environ["HOME"] = folder
        print(json.dumps(trial(int(sys.argv[1]), int(sys.argv[2]), cleanup)))
