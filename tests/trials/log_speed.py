"""Reading a full log and searching 10,000 people in one process, and what an entry writes.

python -m trials.log_speed [PEOPLE]
"""

import json
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean, median

from fpedge.access.dates import iso
from fpedge.access.events import Kind
from fpedge.admin.attendance import attendance
from fpedge.admin.export import log_page, search_log
from fpedge.admin.people_search import Query, search_people
from fpedge.bench.calls.fixture import Fixture
from fpedge.store import log
from fpedge.store.log import Filter

RUNS, OPENINGS = 9, 100


def milliseconds(work):
    laps = []
    for _ in range(RUNS):
        began = time.perf_counter()
        work()
        laps.append(1000 * (time.perf_counter() - began))
    return {"first_ms": round(laps[0], 1), "median_ms": round(median(laps), 1)}


def kilobytes_an_opening(location, person):
    def written():
        return int(Path("/proc/self/io").read_text().partition("wchar:")[2].split()[0])

    sizes = []
    for _ in range(OPENINGS):
        before = written()
        with location.open(write=True) as store:
            store.note(Kind.OPENED, person)
        sizes.append((written() - before) // 1000)
    return {"median_kb": median(sizes), "mean_kb": round(mean(sizes)), "largest_kb": max(sizes)}


def trial(fixture):
    location, person = fixture.location, fixture.member
    week = Filter(since=iso(datetime.now(UTC) - timedelta(days=7)))
    newest = location.read(log.newest_number)
    reads = {
        "a page of 100 people": lambda: search_people(location),
        "a search of people": lambda: search_people(location, Query("chloe 7", has_finger=True)),
        "a page of the log": lambda: log_page(location),
        "the entries after the last but one": lambda: log_page(location, after=newest - 1),
        "a page, by name": lambda: log_page(location, Filter(person.name)),
        "a page, by a place that is nowhere": lambda: log_page(location, Filter(where="cellar")),
        "the last refusal": lambda: location.read(lambda s: log.last_refusal(s, person.key)),
        "the whole log": lambda: search_log(location, Filter()),
        "a week's summary": lambda: attendance(location, week),
        "the whole log's summary": lambda: attendance(location),
    }
    figures = {name: milliseconds(read) for name, read in reads.items()}
    return figures | {"an opening's entry": kilobytes_an_opening(location, person)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(
            json.dumps(trial(Fixture(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000)))
        )
