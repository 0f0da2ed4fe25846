"""Run commands in forked children, stop them in some way, and check the store after each.

    PYTHONPATH=CHECKOUT/tests python -m trials.torment kill|fill|race TIMES FOUR_IMAGES...
    PYTHONPATH=CHECKOUT/tests python -m trials.torment migration-kill|migration-fill TIMES

Run it in an empty folder, with an empty one inside that as HOME, which it wipes.
A program of its own, since forking is safe only in a process without threads.
"""

import io
import json
import os
import random
import resource
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2

from fakes import released
from fakes.doors import add_records, sql, usual_location
from fpedge import Template
from fpedge.cli.main import run
from fpedge.fingerprints.sample import Sample
from fpedge.store import Location, Record
from fpedge.store.engine.vault import Vault
from fpedge_sensors.memory import Memory

trial, times, *images = sys.argv[1:]
mode = trial.removeprefix("migration-")
rng, tally, seconds = random.Random(0), Counter(), {}
cv2.setNumThreads(0)
Sample.read = cache(Sample.read)


def cli(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run([*arguments, "--json"])
    assert "unexpected" not in err.getvalue(), err.getvalue()
    return status, [json.loads(line) for line in out.getvalue().splitlines()]


def holders():
    status, rows = cli("list")
    assert status == 0, rows
    return {row["user"] for row in rows}


def stopped_run(arguments, first="commit", room=40_000):
    """A command's status. It is killed at a random moment after the vault's `first` is called."""
    listen, tell = os.pipe()
    if not (child := os.fork()):
        method = getattr(Vault, first)
        setattr(Vault, first, lambda *arguments: (os.write(tell, b"."), method(*arguments))[1])
        if mode == "fill":
            resource.setrlimit(resource.RLIMIT_FSIZE, (rng.randrange(1, room),) * 2)
        try:
            os._exit(cli(*arguments)[0])
        finally:
            os._exit(99)
    os.close(tell)
    os.read(listen, 1)
    began = time.monotonic()
    if mode == "kill" and arguments[0] in seconds:
        time.sleep(rng.uniform(0, seconds[arguments[0]]))
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # One timing can be far off on a busy machine, so follow how many kills come too late.
    span = seconds.get(arguments[0], time.monotonic() - began)
    seconds[arguments[0]] = span * (1.1 if status else 0.8)
    os.close(listen)
    assert status in (0, -signal.SIGKILL if mode == "kill" else 4), (arguments, status)
    return status


def torment():
    for name in "01":
        cli("enroll", name, images[int(name)])
    for image in images:
        Sample.read(Path(image), None)
    Memory(credentials=[[1, 2]]).save()
    os.environ["FPEDGE_RECOVERY_PHRASE"] = cli("backup", "backup")[1][0]["phrase"]
    before, stops = holders(), 0
    while stops < int(times):
        name = str(rng.randrange(len(images)))
        choices = [(["enroll", name, images[int(name)]], before | {name})] * 2
        if name in before:
            choices = [(["delete", name], before - {name})] * 2
        choices += [(["restore", "backup", "--replace"], {"0", "1"})]
        choices += [(["rotate"], before)] if before else []
        arguments, after = rng.choice(choices)
        if blank := arguments[0] == "restore" and rng.random() < 0.5:
            shutil.rmtree(Path.home())
            before = set()
        keys = sorted(Path.home().rglob("keys"))
        old_keys = [path.read_bytes() for path in keys]
        status, now = stopped_run(arguments), holders()
        assert now == after or (status and now == before), (arguments, status, before, now)
        assert not blank or Memory.path().exists() == bool(now)
        done = now != before or old_keys != [path.read_bytes() for path in keys]
        tally[
            f"{arguments[0]} {'stopped' if status else 'ran'}, {'done' if done else 'undone'}"
        ] += 1
        before, stops = now, stops + bool(status)


def race():
    template = Template("0" * 16, (500, 500), (300, 300)).to_bytes()
    location, children = Location.within(Path("race")), []
    for writer in "ab":
        if not (child := os.fork()):
            for number in range(int(times)):
                with location.open(write=True) as store:
                    add_records(store, [Record(f"{writer}{number}", "left-ring", "", (template,))])
                    if number % 10 == 5:
                        store.rotate(location.keys)
            os._exit(0)
        children.append(child)
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
    with location.open() as store:
        assert (store.audit(store.indexes()), store.faults) == ([], [])
        tally["kept"] = len(store.names("finger"))


def migrate():
    os.environ["FPEDGE_KEY_FILE"], store = str(released.unpack_stores()), "home/store"
    os.environ["FPEDGE_STORE"], size = store, Path(store, "store.db").stat().st_size
    shutil.copytree(store, "untouched")
    while sum(count for end, count in tally.items() if "stopped" in end) < int(times):
        shutil.rmtree(store), shutil.copytree("untouched", store)
        status = stopped_run(["doctor", "--repair"], "snapshot", size * 9 // 10)
        files = ("store.db", "mirror.db")
        versions = [sql(Path(store), "PRAGMA user_version", files=[one])[0][0] for one in files]
        tally[f"{'stopped' if status else 'ran'} at {versions}"] += 1
        assert not released.differences(store, usual_location(store), lambda name: cli(name)[1])
        assert cli("doctor", "--repair")[0] == 0
        snapshot = [Path(store, "snapshots/before-format-4", one).read_bytes() for one in files]
        assert snapshot == [Path("untouched", one).read_bytes() for one in files]


{"race": race, "kill": torment, "fill": torment}.get(trial, migrate)()
print(json.dumps(tally, sort_keys=True))
