"""Does the score keep its promise where a door's threshold lies?"""

from contextlib import suppress
from typing import Any

import numpy as np

from fpedge.arrays import Floats
from fpedge.errors import EnrolmentError
from fpedge.evaluation.pool import Pool
from fpedge.fingerprints.enrol import prepare
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import ODDS
from fpedge.recognition.matcher import Gallery
from fpedge.store import Record
from fpedge.system.parallel import on_every_core

TAIL_SCORES = (50, 60, 70)
MOST_ENROLLED = 8


def measure_tail(pool: Pool, manifest: Manifest) -> dict[str, Any]:
    """A mirrored print is a stranger to every finger. It is not tried against its own."""
    flipped = [sample.scan.pixels[:, ::-1] for sample in pool.samples]
    mirrored = on_every_core(Sample.read, flipped, "mirroring")
    templates = [sample.template for sample in pool.samples]
    gallery, scorer = Gallery(templates), manifest.scorer

    def row_of(row: int) -> Floats:
        mirror = mirrored[row].template
        probes = (templates[row], pool.evidence[row, :row]), (mirror, gallery.evidence(mirror, row))
        scores = [
            scorer.scores(probe, templates, found, min(TAIL_SCORES)) for probe, found in probes
        ]
        return np.array(scores, np.float32)

    plain, with_mirror = np.hstack(on_every_core(row_of, range(len(templates)), "scoring the tail"))
    mated = pool.pairs(pool.fingers)
    groups = {
        "all": plain[~mated],
        "own_fingers": plain[~mated & pool.pairs(pool.people)],
        "mirrored": with_mirror[~mated],
    }
    across = plain[mated & ~pool.pairs(pool.sets)]
    return {
        "images": len(templates),
        "shared_fingers": pool.shared,
        "false_matches": {
            name: count_false_matches(scores) for name, scores in groups.items() if len(scores)
        },
        "strangers_at_a_door": _strangers(pool, mirrored, manifest),
        "across_folders": {"mated_pairs": len(across), "reaching_50": int((across >= 50).sum())},
    }


def count_false_matches(scores: Floats) -> dict[str, Any]:
    return {
        "pairs": len(scores),
        "observed": {str(score): int((scores >= score).sum()) for score in TAIL_SCORES},
        "promised": {str(score): len(scores) * 10 ** (-score / 10) for score in TAIL_SCORES},
    }


def _strangers(pool: Pool, mirrored: list[Sample], manifest: Manifest) -> dict[str, float]:
    """Every other finger enrols. The rest try, and so do the enrolled ones' mirror images."""

    def enrolled(finger: int) -> Record | None:
        own = np.flatnonzero(pool.fingers == finger)
        own = own[pool.sets[own] == pool.sets[own[0]]]
        named = {str(n): pool.samples[n] for n in own[: min(-(-len(own) // 2), MOST_ENROLLED)]}
        with suppress(EnrolmentError):
            return prepare(str(finger), "right-index", named, manifest).record
        return None

    def best_score(sample: Sample) -> float:
        return max((score for score, _ in searcher.candidates(sample)), default=0)

    owners = np.unique(pool.fingers)[::2].tolist()
    records = list(filter(None, on_every_core(enrolled, owners, "enrolling")))
    searcher, inside = Searcher.of(records), np.isin(pool.fingers, owners)
    tries = [m if own else s for s, m, own in zip(pool.samples, mirrored, inside, strict=True)]
    tries = [sample for sample in tries if not sample.quality.fault]
    scores = np.array(on_every_core(best_score, tries, "strangers"))
    return {
        "fingers": len(records),
        "threshold": searcher.threshold,
        "attempts": len(tries),
        "admitted": int((scores >= searcher.threshold).sum()),
        "promised": len(tries) / ODDS,
        "best_score": float(scores.max(initial=0)),
    }
