"""A whole door: everyone in a set enrols, then tries, through the code that users run."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fpedge.errors import EnrolmentError
from fpedge.evaluation.dataset import Trial
from fpedge.fingerprints.enrol import MOST_IMPRESSIONS, prepare
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.template_update import TemplateUpdate
from fpedge.fingerprints.verifier import verify
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import threshold
from fpedge.store import Record

LARGE_DOOR = 400  # fingers


@dataclass(frozen=True)
class Door:
    """A refused enrolment and a `retry` both count as rejected attempts."""

    threshold: float
    attempts: int
    refused_enrolments: int
    accepted: int
    accepted_in_large_door: int  # at the threshold for LARGE_DOOR fingers
    accepted_after_learning: int  # if the door learns from each round of attempts
    wrong_finger: int  # with or without learning


def run_door(trial: Trial, manifest: Manifest, enrolled: int | None = None) -> Door:
    """Each finger enrols its first `enrolled` impressions, or half; the rest are attempts."""
    records: dict[str, Record] = {}
    attempts: dict[str, list[Sample]] = {}
    for finger in np.unique(trial.dataset.fingers):
        own = [trial.samples[n] for n in np.flatnonzero(trial.dataset.fingers == finger)]
        count, name = min(enrolled or -(-len(own) // 2), MOST_IMPRESSIONS), str(finger)
        # Neighbouring files are often placed alike, which would flatter the learning.
        order = np.random.default_rng(finger).permutation(len(own[count:]))
        attempts[name] = [own[count + n] for n in order]
        with suppress(EnrolmentError):
            impressions = {str(n): sample for n, sample in enumerate(own[:count])}
            records[name] = prepare(name, "right-index", impressions, manifest).record

    searcher = Searcher.of(records.values())
    verdicts = [(name, verify(probe, searcher)) for name, own in attempts.items() for probe in own]
    admitted = [(v.record.person == name, v.score) for name, v in verdicts if v.record]
    views = sum(len(record.views) for record in records.values())
    stricter = threshold(round(LARGE_DOOR * views / max(len(records), 1)))
    learning = _admitted_while_learning(dict(records), attempts, manifest)
    right = sum(own for own, _ in admitted)
    return Door(
        threshold=searcher.threshold,
        attempts=len(verdicts),
        refused_enrolments=len(attempts) - len(records),
        accepted=right,
        accepted_in_large_door=sum(own and score >= stricter for own, score in admitted),
        accepted_after_learning=sum(learning),
        wrong_finger=max(len(admitted) - right, learning.count(False)),
    )


def _admitted_while_learning(
    records: dict[str, Record], attempts: dict[str, list[Sample]], manifest: Manifest
) -> list[bool]:
    """For each attempt that matched, whether it matched its own finger."""
    admitted = []
    for turn in range(max(map(len, attempts.values()))):
        searcher = Searcher.of(records.values())
        for name, own in attempts.items():
            if turn < len(own) and (record := (verdict := verify(own[turn], searcher)).record):
                admitted.append(record.person == name)
                if update := TemplateUpdate.of(own[turn], record, verdict.score, searcher):
                    records[record.person] = update.applied_to(record)
    return admitted
