"""Touch a real service many times through simulated readers, while things go wrong around it.

    PYTHONPATH=tests python -m trials.soak TOUCHES EMPTY_FOLDER

On a file system of under 200 MB it fills the disk; on a larger one it limits the size of files.
"""

import json
import os
import queue
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Thread

import cv2
import numpy as np

from fakes.boards import Board
from fakes.doors import Broker, Socket, eventually
from fakes.not_fingers import KINDS, picture
from fpedge.synthetic.samples import placed_anew, sample_images
from fpedge_sensors.simulators import Faults

TOUCHES, FOLDER = int(sys.argv[1]), Path(sys.argv[2]).absolute()
MODELS = (  # two R307s would share one pause
    ("r307", {"baud": 115200, "packet_size": 256}),
    ("r503", {"baud": 115200}),
    ("r503", {"baud": 115200, "packet_size": 32}),
    ("r503", {"size": (208, 208)}),
    ("gt511", {}),
    ("gt511", {"size": (216, 240)}),
)
SPEED = 10  # times a real line's
OWNERS, DISABLED, STRANGERS = range(8), 8, range(9, 15)
VISITORS = {"owner": 10, "stranger": 3, "disabled": 1, "residue": 3, "repeat": 1, "rain": 2}
FPEDGE = [sys.executable, "-m", "fpedge"]
PATIENCE = 30  # seconds without an answer that count as a hang

os.chdir(FOLDER)
os.environ |= {"HOME": str(FOLDER)}
prints = [sample_images(number, 10) for number in range(STRANGERS.stop)]
clutter = [picture(kind, seed) for kind in KINDS for seed in range(3)]
broker = Broker()
plugs = [
    Socket(f"r{n}", model, timed=True, speed=SPEED, **own) for n, (model, own) in enumerate(MODELS)
]
answers = {f"Door, {plug.path.name}": queue.SimpleQueue() for plug in plugs}
tally, printed, replugs, memory, turns = Counter(), Counter(), [], [], count()


def fpedge(*arguments):
    command = [*FPEDGE, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def set_up():
    for number in (*OWNERS, DISABLED):
        files = [f"{n}.png" for n in range(4)]
        for file, image in zip(files, prints[number], strict=False):
            cv2.imwrite(file, image)
        fpedge("enroll", number, *files)
    fpedge("people", "set", DISABLED, "--disable")
    settings = '[relay]\ngpio = 23\nactive = "high"\n[page]\nport = 0\n'
    settings += f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\ntls = false\n'
    settings += "".join(f'[[reader]]\nname = "{p.path.name}"\nspec = "{p.path}"\n' for p in plugs)
    Path("door.toml").write_text(settings)


def listen(service):
    for row in map(json.loads, service.stdout):
        printed[row["event"]] += 1
        if row.get("result") and row["event"] != "relocked":
            answers[row["where"]].put(row)


def visit(number):
    plug, rng, chance = plugs[number], np.random.default_rng(number), random.Random(number)
    heard, last, failures = answers[f"Door, {plug.path.name}"], None, 0
    history = deque(maxlen=10)
    while (turn := next(turns)) < TOUCHES:
        (kind,) = chance.choices(list(VISITORS), VISITORS.values())
        if last is None or failures >= 4:  # at this pace, a pause would swallow hundreds
            kind = "owner"
        who = chance.choice({"owner": OWNERS, "stranger": STRANGERS}.get(kind, [DISABLED]))
        if kind in ("owner", "stranger", "disabled"):
            frame = last = placed_anew(rng, chance.choice(prints[who][4:]))
        elif kind == "residue":
            frame = (255 - chance.uniform(0.02, 0.4) * (255 - last)).astype(np.uint8)
        else:
            frame = last if kind == "repeat" else chance.choice(clutter)
        replugged = disturb(plug, chance, turn)
        row, is_early = touch(plug, frame, heard)
        if replugged:
            replugs.append(time.monotonic() - replugged)
        opened = row["event"] == "opened"
        outcome = "paused" if "Too many" in str(row.get("hint")) else row["event"]
        tally.update([kind, f"{kind} {outcome}"])
        tally["opened early"] += opened and is_early
        failures = 0 if opened else failures + (outcome == "unknown")
        is_wrong = opened and (kind, row["user"]) != ("owner", str(who))
        tally["wrong openings"] += is_wrong
        history.append((turn, kind, outcome, "early" if is_early else "whole"))
        if is_wrong:
            print(f"{row} after {list(history)}", file=sys.stderr)


def touch(plug, frame, heard):
    """The answer, and whether it came while the image was still being sent."""
    module, sent, deadline = plug.module, [], time.monotonic() + PATIENCE

    def send_image(data):
        sent.append(False)
        type(module)._send_image(module, data)
        sent[-1] = True

    module._send_image = send_image
    plug.waiting.put(frame)
    while True:
        with suppress(queue.Empty):
            row, is_early = heard.get(timeout=2), not all(sent)
            eventually(lambda: all(sent))
            return row, is_early
        assert time.monotonic() < deadline, "a touch was never answered"
        if plug.waiting.empty() and module.faults.standby:
            tally["touches that woke nothing"] += 1
            plug.waiting.put(frame)


def disturb(plug, chance, turn):
    """Returns when the reader was plugged in again, if it was."""
    if turn % 97 == 20:
        plug.unplug()
        time.sleep(chance.uniform(0.1, 1))
        plug.plug(
            faults=Faults(standby=plug.model != "gt511" and turn % 2 == 0, lost={0x3C: turn % 3})
        )
        return time.monotonic()
    if turn % 41 == 10:
        tally["garbage"] += 1
        plug.module.send(chance.randbytes(chance.randrange(1, 300)))
        if plug.model != "gt511":  # which keeps no picture to send again
            plug.module.faults.images.append(lambda data: data[:999] + b"\xff\0" + data[1001:])
    if turn % 53 == 30 and plug.model != "gt511":
        tally["lost pages"] += 1
        plug.module.faults.lost[0x3C] = 2
    return None


@contextmanager
def broker_down(_):
    broker.stop()
    yield
    broker.start()


@contextmanager
def disk_full(service):
    if shutil.disk_usage(FOLDER).total < 200e6:
        with open("filler", "wb", buffering=0) as filler:
            for size in (1 << 20, 1 << 10):
                with suppress(OSError):
                    while filler.write(bytes(size)):
                        pass
        yield
        os.unlink("filler")
    else:
        usual = resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        yield
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, usual)


def interfere(service, visits):
    def reach(share):
        eventually(lambda: done() >= share * TOUCHES or any(v.done() for v in visits), 600)
        # Not VmRSS: the kernel takes back the pages of libraries when it likes.
        status = Path(f"/proc/{service.pid}/status").read_text().split()
        memory.append(round(int(status[status.index("RssAnon:") + 1]) / 1024, 1))

    def done():
        return sum(tally[kind] for kind in VISITORS)

    for tenth, mishap in enumerate([broker_down, disk_full] * 4, 1):
        reach(tenth / 10)
        with mishap(service):
            reach(tenth / 10 + 0.03)
    reach(1)


with ExitStack() as stack:
    broker.start()
    stack.callback(broker.stop)
    set_up()
    command = Board().command("serve", "--json", "--config", "door.toml")
    service = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.callback(service.kill)
    (listener := Thread(target=listen, args=(service,))).start()
    eventually(lambda: printed["ready"])
    began = time.monotonic()
    with ThreadPoolExecutor(len(plugs)) as pool:
        visits = [pool.submit(visit, number) for number in range(len(plugs))]
        interfere(service, visits)
        for one in visits:
            one.result()
    service.terminate()
    listener.join()
    logged = Counter(row["event"] for row in fpedge("log"))
    del printed["ready"], printed["retry"]
    report = {
        **dict(sorted(tally.items())),
        "status": service.wait(),
        "entries": printed.total(),
        "lost entries": (printed - logged).total(),
        "relocked": printed["relocked"],
        "replugs": len(replugs),
        "slowest replug s": round(max(replugs), 2),
        "anonymous memory MB": memory,
        "seconds": round(time.monotonic() - began),
    }
print(json.dumps(report))
