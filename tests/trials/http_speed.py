"""How fast the HTTP API is, and what its clients cost the door. Run it on an idle machine.

PYTHONPATH=tests python -m trials.http_speed [PEOPLE]

`fpedge serve` runs in a process of its own, with a simulated R307. The clients run in a third.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from threading import Thread

CLIENTS, ROUNDS, TOUCHES = 20, 3, 6
FPEDGE = [sys.executable, "-m", "fpedge", "--json"]


def spread(seconds):
    figures = {
        "median_ms": median(seconds),
        "p90_ms": quantiles(seconds, n=10, method="inclusive")[-1],
    }
    figures["most_ms"] = max(seconds)
    return {name: round(value * 1000, 1) for name, value in figures.items()} | {"n": len(seconds)}


def ask(connection, token, path):
    connection.request("GET", f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})
    (answer := connection.getresponse()).read()
    return answer.status


def run_clients(port, people, *tokens):
    """Each asks again as soon as it is answered, until standard input closes."""
    statuses = Counter()

    def work(token):
        connection = HTTPConnection("127.0.0.1", int(port))
        for turn in count():
            offset = turn * 100 % int(people)
            paths = f"people?offset={offset}", f"people/{offset}", "log", "door"
            statuses[ask(connection, token, paths[turn % len(paths)])] += 1

    began = time.monotonic()
    for token in tokens:
        Thread(target=work, args=(token,), daemon=True).start()
    print(flush=True)
    sys.stdin.read()
    print(json.dumps({"statuses": dict(statuses), "s": round(time.monotonic() - began, 1)}))


@contextmanager
def clients(port, people, tokens, reports):
    command = [sys.executable, __file__, "--clients", str(port), str(people), *tokens]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield
        reports.append(json.loads(process.communicate()[0]))


def fill_store(people):
    """Each has a finger. Returns the hand of `ada`, and a token for each client."""
    import cv2
    from msgspec import structs

    from fakes.doors import Hands, usual_location
    from fpedge.admin.tokens import add_token
    from fpedge.bench.galleries import _fillers

    crowd, hand = [record for number in range(10) for record in _fillers(number)], Hands()
    with usual_location().open(write=True) as store:
        for number in range(people):
            person = structs.replace(store.new_person(f"Member {number}"), member_id=str(number))
            store.save_finger(person, replace(crowd[number % len(crowd)], person=person.key))
    files = [f"{n}.png" for n in range(4)]
    for file in files:
        cv2.imwrite(file, hand(1))
    subprocess.run([*FPEDGE, "enroll", "ada", *files], check=True, stdout=subprocess.DEVNULL)
    return hand, [add_token(usual_location(), str(n), "people")[1] for n in range(CLIENTS)]


class Door:
    """A running service, and the times at which things happened to it."""

    def __init__(self, process, plug, hand):
        self._process, self._plug, self._hand = process, plug, hand
        self._rows = map(json.loads, process.stdout)
        self.page = next(row for row in self._rows if row["event"] == "ready")["page"]

    def touch(self):
        """When the reader saw a finger, and when the service said that it had opened.

        The wait for the reader's next look, of up to 0.1 s, would only add noise.
        """
        while True:
            image = self._hand(1)
            time.sleep(0.3)
            self._plug.waiting.put(image)
            if next(row["event"] for row in self._rows if row.get("result")) == "opened":
                return self._plug.seen, time.monotonic()

    def peak_mb(self):
        text = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(text.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6


def pages(api, people):
    seconds = []
    with closing(HTTPConnection(*api.address)) as connection:
        for turn in range(51):
            began = time.monotonic()
            assert ask(connection, api.token, f"people?offset={turn * 200 % people}") == 200
            seconds.append(time.monotonic() - began)
    return spread(seconds[1:]) | {"first_ms": round(seconds[0] * 1000)}


def touches(door, port, people, tokens):
    """Rounds with and without clients take turns, so that all meet the same machine."""
    loads = {"alone": [], "with_clients": tokens, "with_refused_clients": ["wrong"] * CLIENTS}
    seconds, reports = {name: [] for name in loads}, {name: [] for name in loads}
    for name in [*loads] * ROUNDS:
        with clients(port, people, loads[name], reports[name]):
            for _ in range(TOUCHES):
                began, opened = door.touch()
                seconds[name].append(opened - began)
    figures = {name: spread(seconds[name]) for name in loads}
    for name in filter(loads.get, loads):
        statuses = sum((Counter(report["statuses"]) for report in reports[name]), Counter())
        figures[name] |= {
            "added_ms": round(figures[name]["median_ms"] - figures["alone"]["median_ms"], 1),
            "statuses": statuses,
            "requests_a_second": round(statuses.total() / sum(one["s"] for one in reports[name])),
        }
    return figures


def events(door, api):
    """From the service's own report of an opening, and from another process's commit."""
    from fakes.doors import usual_location
    from fpedge.admin.changes import Changes
    from fpedge.admin.people import change_person

    def suspend(turn):
        time.sleep(0.2)
        change_person(usual_location(), f"id:{turn}", Changes(suspended=True))
        return time.monotonic()

    causes = {"opened": lambda _: door.touch()[1], "access": suspend}
    time.sleep(1)  # or the last opening before this would be taken for the first
    with api.events() as stream:
        figures = {}
        for kind, cause in causes.items():
            seconds = []
            for turn in range(10):
                happened = cause(turn)
                next(event for event in stream if event["event"] == kind)
                seconds.append(time.monotonic() - happened)
            figures[kind] = spread(seconds)
    return {"of_a_touch": figures["opened"], "of_a_command": figures["access"]}


def roster(door, api, people):
    """Touches go on while a roster that changes everyone is applied."""
    rows = "".join(f"{number},2999-03-31\n" for number in range(people))
    upload = Thread(target=api.done, args=("POST roster", f"id,until\n{rows}"))
    start, seconds = time.monotonic(), []
    upload.start()
    while upload.is_alive() or len(seconds) < 2:
        began, opened = door.touch()
        seconds.append(opened - began)
    assert api.done("GET people/0")["until"]
    return {"s": round(time.monotonic() - start, 1), "touches": spread(seconds)}


def trial(people):
    from fakes.api_clients import Client
    from fakes.doors import Socket

    class WatchedSocket(Socket):
        def _next(self):
            if (image := super()._next()) is not None:
                self.seen = time.monotonic()
            return image

    hand, tokens = fill_store(people)
    Path("door.toml").write_text("[page]\nport = 0")
    plug = WatchedSocket()
    command = [*FPEDGE, "serve", "--config", "door.toml", "--reader", plug.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            door = Door(process, plug, hand)
            api = Client(door.page, tokens[0])
            door.touch()
            figures = {"people": people, "peak_mb_before_any_request": door.peak_mb()}
            figures["page_of_100"] = pages(api, people)
            figures["touch"] = touches(door, api.address[1], people, tokens)
            figures["event"] = events(door, api)
            figures["peak_mb"] = door.peak_mb()
            figures["roster"] = roster(door, api, people)
            return figures | {"peak_mb_with_the_roster": door.peak_mb()}
        finally:
            process.terminate()
            plug.unplug()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--clients"]:
        run_clients(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder
            os.chdir(folder)
            print(json.dumps(trial(int(sys.argv[1]) if sys.argv[1:] else 10_000), indent=2))
