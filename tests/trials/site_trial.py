"""A site under stress. Run it in an empty folder that is also HOME.

    PYTHONPATH=CHECKOUT/tests python -m trials.site_trial DOORS PEOPLE

Each door is a service of its own. Half of them use a second Mosquitto, bridged to the first by a
cable that is cut, and every third door's clock is years off.
"""

import json
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL

import cv2

from fakes.doors import Broker, add_records, eventually
from fakes.sites import Cable, Member, converged
from fpedge.bench.galleries import _fillers
from fpedge.synthetic.samples import sample_images

YEAR = 365 * 86400


def timed(work):
    began = time.monotonic()
    work()
    print(seconds := round(time.monotonic() - began, 2), "s", file=sys.stderr)
    return seconds


def trial(door_count, people, stack):
    (near := Broker()).start()
    stack.callback(near.stop)
    stack.callback((cable := Cable(near.port)).close)
    bridge = (
        "connection far",
        f"address 127.0.0.1:{cable.port}",
        "topic # both 0",
        "restart_timeout 1",
        "keepalive_interval 5",
    )
    (far := Broker("allow_anonymous true", *bridge)).start()
    stack.callback(far.stop)

    desk, figures = Member("desk"), {"doors": door_count, "people": people}
    desk.run("site", "create", "--broker", f"mqtt://127.0.0.1:{near.port}")
    doors = [Member(f"door{n}", (0, 9 * YEAR, -20 * YEAR)[n % 3]) for n in range(door_count)]
    for number, door in enumerate(doors):
        desk.admit(door, "--broker", f"mqtt://127.0.0.1:{(near, far)[number % 2].port}")
        stack.callback(door.serve().stop)
    everyone, (here, there, *_) = [desk, *doors], doors

    # Forty generated fingers stand for the crowd, since what travels is only their bytes.
    crowd = [record for number in range(20) for record in _fillers(number)]
    with desk.location.open(write=True) as store:
        add_records(store, (replace(crowd[n % len(crowd)], person=f"p{n}") for n in range(people)))
    stack.callback((following := desk.start("site", "sync", "--follow", stdout=DEVNULL)).wait)
    stack.callback(following.kill)
    eventually(lambda: any(here.holds(f"p{number}") for number in range(people)), 60)
    near.stop(), near.start()  # in the middle of it, and with nothing kept
    figures["first_sync_s"] = timed(lambda: converged(everyone, 300))
    following.kill()

    def delete(user):
        """From the start of the command, which is before the change is even made."""
        command, waiting = desk.start("delete", user, stdout=DEVNULL), list(doors)
        while waiting := [door for door in waiting if door.holds(user)]:
            time.sleep(0.05)
        stack.callback(command.wait)

    figures["deletion_s"] = [time.sleep(1) or timed(lambda n=n: delete(f"p{n}")) for n in range(5)]

    files = [f"ann{n}.png" for n in range(5)]
    for name, image in zip(files, sample_images(0, 5), strict=True):
        cv2.imwrite(name, image)
    cable.cut()
    for edits in (
        [(here, "delete", "p5"), (there, "people", "set", "p5", "--until", "2999-01-01")],
        [(here, "people", "set", "p6", "--suspend"), (there, "people", "set", "p6", "--suspend")],
        [(here, "delete", "p8"), (there, "people", "set", "p6", "--resume")],
        [
            (here, "people", "set", "p7", "--until", "2999-01-01"),
            (there, "people", "set", "p7", "--duress", "right-index"),
        ],
        [
            (here, "people", "set", "p9", "--until", "2998-01-01"),
            (there, "people", "set", "p9", "--until", "2997-01-01"),
        ],
        [(desk, "delete", "p10"), (there, "enroll", "ann", *files[:4])],
    ):
        commands = [member.start(*edit, stdout=DEVNULL, stderr=DEVNULL) for member, *edit in edits]
        assert [command.wait() for command in commands] == [0, 0]
    assert (here.holds("p5"), there.holds("p5"), there.holds("p10")) == (False, True, True)
    assert there.run("verify", files[4])[0]["user"] == "ann"
    late = {row["name"] for row in desk.run("site", status=4) if row["unconfirmed"]}
    assert late == {door.name for door in doors[1::2]}

    doors[-1].stop(), doors[-1].serve()
    far.stop(), cable.mend(), far.start()
    figures["healing_s"] = timed(lambda: converged(doors, 120))
    assert {row["state"] for row in desk.run("site")} == {"here", "in step"}
    for member in everyone:
        assert not any(map(member.holds, ("p0", "p4", "p5", "p8", "p10")))
        assert member.person("p6").suspensions
        assert member.person("p7").end and member.person("p7").roles  # noqa: PT018
        assert member.person("p9") == desk.person("p9")
        with member.location.open() as store:
            assert len(store.names("finger")) == people - 8 + 1
    assert here.run("verify", files[4])[0]["user"] == "ann"
    opened = desk.run("log", "--site", "--event", "verified")
    assert sorted(entry["where"] for entry in opened) == ["door0: verify", "door1: verify"]
    status = Path(f"/proc/{here.service.pid}/status").read_text()
    return figures | {"door_peak_mb": int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6}


if __name__ == "__main__":
    with ExitStack() as cleanup:
        print(json.dumps(trial(int(sys.argv[1]), int(sys.argv[2]), cleanup)))
