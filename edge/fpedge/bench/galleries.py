"""Search stores of growing size, in which known fingers hide among distinct generated ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from fpedge.access.events import Kind
from fpedge.access.model import EVERYWHERE, Person
from fpedge.bench.stopwatch import Stopwatch
from fpedge.errors import EnrolmentError
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.fingerprints.enrol import prepare
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher, best_scores
from fpedge.fingerprints.verifier import verify
from fpedge.imaging.files import load_scan
from fpedge.imaging.folders import label_of
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.recognition.extractor import extract
from fpedge.store import Location, Record, Repository
from fpedge.synthetic import grow_finger, take_impression
from fpedge.system.parallel import as_they_come, on_every_core

IMPRESSIONS = 4
FIRST_FILLER = 1_000_000  # a seed beyond the demo's fingers, and below the trained ones
VIEW = (320, 288)
A_COMMIT = 5000  # fingers
MOST_OWNERS, MOST_STRANGERS, WRITES = 200, 40, 5


@dataclass(frozen=True)
class Owner:
    record: Record
    attempts: list[Sample]
    files: list[Path]  # of those


def owners_in(
    files: Sequence[Path], dpi: float | None, conditions: Conditions = AS_TAKEN
) -> list[Owner]:
    """Each finger that the files' names give enrols half of its impressions."""

    def owner(own: list[Path]) -> Owner | None:
        samples = [Sample.of(conditions.apply(load_scan(path, dpi), seed=0)) for path in own]
        count = min(len(own) // 2, IMPRESSIONS)
        with suppress(EnrolmentError):
            named = {str(n): sample for n, sample in enumerate(samples[:count])}
            record = prepare("", "right-index", named, current_manifest()).record
            return Owner(record, samples[count:], own[count:])
        return None

    fingers = [list(own) for (_, label), own in groupby(files, _finger_of) if label]
    found = on_every_core(owner, [own for own in fingers if own[1:]][:MOST_OWNERS], "enrolling")
    return [
        replace(one, record=replace(one.record, person=f"owner {number}"))
        for number, one in enumerate(filter(None, found))
    ]


def _finger_of(path: Path) -> tuple[Path, str]:
    return path.parent, label_of(path)


def grow_store(location: Location, owners: list[Owner], sizes: list[int]) -> Iterator[int]:
    """Yields each size once the store has it. The owners go in first."""
    pairs = range(-(-max(sizes[-1] - len(owners), 0) // 2))
    fillers = (one for pair in as_they_come(_fillers, pairs, "generating") for one in pair)
    records = (one for part in ([owner.record for owner in owners], fillers) for one in part)
    for held, size in zip([0, *sizes], sizes, strict=False):
        for first in range(held, size, A_COMMIT):
            # Drawn first: processes that were forked under the store's lock would keep it.
            batch = list(islice(records, min(A_COMMIT, size - first)))
            with location.open(write=True) as store:
                for record in batch:
                    store.write_person(Person(record.person, record.person, (EVERYWHERE,)))
                    store.write_record(record)
        yield size


def _fillers(number: int) -> list[Record]:
    """A generated finger and its mirror image, which is another finger.

    One impression stands for all four and their mosaic: it costs a search as much as they would.
    """
    rng, finger = np.random.default_rng([12, number]), grow_finger(FIRST_FILLER + number)
    records: list[Record] = []
    while len(records) < 2:
        scale, moisture = rng.uniform(0.9, 1.15), rng.uniform(-0.6, 0.5)
        seen = take_impression(rng, finger, VIEW, scale=scale, moisture=moisture, steady=True)
        image = seen.image[:, ::-1] if records else seen.image
        if (template := extract(load_scan(image), current_networks()).template).packed:
            views, name = (template.to_bytes(),), f"filler {2 * number + len(records)}"
            records.append(Record(name, "right-index", "", views * IMPRESSIONS, views))
    return records


def strangers_like(owners: list[Owner]) -> list[Sample]:
    """Their mirror images."""
    mirrored = [owner.attempts[0].scan.pixels[:, ::-1] for owner in owners[:MOST_STRANGERS]]
    return list(map(Sample.read, mirrored))


def time_store(location: Location, owners: list[Owner], strangers: list[Sample]) -> dict[str, Any]:
    watch = Stopwatch()

    def search(stage: str, sample: Sample) -> Record | None:
        def within(store: Repository) -> Record | None:
            searcher.follow(store)
            return watch.timed(stage, verify)(sample, searcher).record

        return location.read(within)

    def write(record: Record) -> None:
        """As after a match that teaches a view."""
        with location.open(write=True) as store:
            store.write_record(record)
            store.note(Kind.OPENED, store.person(record.person))

    searcher = watch.timed("read the catalogue", location.read)(Searcher)
    due = lost = wrong = 0
    for owner in owners:
        for sample in (one for one in owner.attempts if not one.quality.fault):
            found = watch.timed("open and search", search)("search, owner", sample)
            # An exhaustive search would give the owner's record this very score.
            due_score = best_scores(
                sample.template, [owner.record], searcher.manifests[0], searcher.threshold
            )
            if due_score >= searcher.threshold:
                due, lost = due + 1, lost + (found is None)
            wrong += bool(found and found.key != owner.record.key)
    wrong += sum(search("search, stranger", sample) is not None for sample in strangers)
    for _ in range(WRITES):
        watch.timed("store", write)(owners[0].record)
    return {
        "ms": watch.milliseconds(),
        "exhaustive_matches": due,
        "lost_to_the_shortlist": lost,
        "wrong_matches": wrong,
    }
