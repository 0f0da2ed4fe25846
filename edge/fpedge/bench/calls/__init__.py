"""Time all that users call, in stores of several sizes, each with a full log."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fpedge.bench.calls import commands, pages, python, routes
from fpedge.bench.calls.fixture import Fixture
from fpedge.bench.processes import serving, wait_until_ready
from fpedge.bench.stopwatch import Stopwatch
from fpedge.errors import require_extra
from fpedge.system.paths import cache_folder
from fpedge.system.progress import progress

ROUNDS = {  # each leaves the people and the rules as it found them
    "commands": commands.time_round,
    "pages": pages.time_round,
    "HTTP routes": routes.time_round,
    "Python calls": python.time_round,
}


def time_calls(sizes: Sequence[int], rounds: int) -> Iterator[dict[str, Any]]:
    require_extra("door", "timing the pages", "flask")
    for people in sorted(set(sizes)):
        # Not in /tmp, which may be memory: the store's writes should cost what they do at the door.
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as name:
            watches = _time_store(Fixture(Path(name), people), rounds)
        for kind, watch in watches.items():
            title = f"{kind}, {people} people"
            yield {"set": title, "calls": kind, "people": people, "ms": watch.milliseconds()}


def _time_store(fixture: Fixture, rounds: int) -> dict[str, Stopwatch]:
    watches = {kind: Stopwatch() for kind in ROUNDS}
    with serving(fixture.location, fixture.idle_reader) as (_, events):
        fixture.address = wait_until_ready(events).removesuffix("/")
        for kind in progress([*ROUNDS] * rounds, f"timing {fixture.people} people", heavy=True):
            ROUNDS[kind](fixture, watches[kind])
    commands.time_whole_store(fixture, watches["commands"])
    return watches
