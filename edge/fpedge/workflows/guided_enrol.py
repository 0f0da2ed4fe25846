"""Enrol at a reader: ask for touches until they cover the finger's pad, and say where."""

from contextlib import suppress

import numpy as np

from fpedge.errors import UnusableCaptureError
from fpedge.inference.loading import current_manifest
from fpedge.recognition.coverage import Coverage, Move, coverage
from fpedge.recognition.layout import SURE_FIT, lay_out
from fpedge.recognition.scoring import Scorer
from fpedge.store import Site
from fpedge.workflows.enrol import (
    MOST_IMPRESSIONS,
    Enrolment,
    Request,
    chains,
    enrol,
    is_from_small_sensor,
)
from fpedge.workflows.history import History
from fpedge.workflows.sample import Sample
from fpedge.workflows.touch import WAITING, Event, Guide, touch
from fpedge_sensors.errors import NoFingerError, ReaderError
from fpedge_sensors.reader import Reader

FEWEST, FEWEST_IF_SMALL = 4, 8  # touches that count
NEW_SHARE = 0.06  # of a small touch that must be new skin, for it to count
MOST_IN_VAIN = 6  # touches in a row that do not count; then what there is must do
TOUCHES_AN_IMPRESSION = 3  # before an enrolment gives up
LAST_LIFT = 2.0  # seconds

MOVES: dict[Move, str] = {
    "up": "Place the finger a little further up.",
    "down": "Place the finger a little further down.",
    "aside": "Place the finger a little to one side.",
    "further": "Place the finger a little further to the same side.",
    "across": "Place the finger a little to the other side.",
}
NOTHING_NEW = "That showed no new skin."
APART = "That overlaps no earlier touch. Place the finger nearer to where it lay before."


class Progress:
    """The touches so far. With a `count`, so many are wanted, whatever they cover."""

    def __init__(self, scorer: Scorer, count: int | None = None) -> None:
        self._scorer, self._count = scorer, count
        self._scores = np.zeros((0, 0))
        self._linked = np.zeros(0, int)  # the samples in the largest chain
        self._small = False
        self._in_vain = 0
        self._good = 0  # usable touches of the finger, those that added nothing too
        self.samples: list[Sample] = []  # the unlinked too, since a later one may link them
        self.counted = 0.0  # a poor touch counts half
        self.coverage = Coverage()

    def add(self, sample: Sample) -> str:
        """Returns what to tell the person."""
        self._small = is_from_small_sensor(sample)
        samples, scores = [*self.samples, sample], np.pad(self._scores, (0, 1))
        templates = [one.template for one in samples]
        scores[-1, :-1] = scores[:-1, -1] = self._scorer.against(
            templates[-1], templates[:-1], SURE_FIT
        )
        chained = chains(scores)
        linked = np.flatnonzero(chained[chained.sum(axis=1).argmax()])
        if self.will_do and not np.isin(self._linked, linked).all():
            # Whoever comes after a person who stopped early must not outvote them.
            self._in_vain += 1
            return APART
        covered = coverage(lay_out([templates[n] for n in linked], scores[np.ix_(linked, linked)]))
        advice = MOVES[covered.move] if covered.move else ""
        counted = sum(1 if samples[n].quality.usable else 0.5 for n in linked)
        apart = linked[-1] < len(self.samples)
        self._good += sample.quality.usable and not apart
        if not apart and self._adds_nothing(sample, covered):
            self._in_vain += 1
            return f"{NOTHING_NEW} {advice}"
        self._in_vain = self._in_vain + 1 if apart else 0
        self.samples, self._scores, self.counted, self.coverage = samples, scores, counted, covered
        self._linked = linked
        return APART if apart else advice

    def _adds_nothing(self, sample: Sample, covered: Coverage) -> bool:
        """On a large sensor the first few touches are wanted even so: they steady the record."""
        if self._count or not sample.template.texture or not self.samples:
            return False
        if not self._small and self.counted < FEWEST:
            return False
        return covered.area - self.coverage.area < NEW_SHARE * sample.template.texture.area

    @property
    def done(self) -> float:
        """From 0 to 1."""
        if len(self.samples) == MOST_IMPRESSIONS or (
            self._in_vain >= MOST_IN_VAIN and self.will_do
        ):
            return 1
        if self._count:
            return min(self.counted / self._count, 1)
        if not self._small:  # its first touch shows most of the pad
            return min(self.counted / FEWEST, 1)
        return min(self.counted / FEWEST_IF_SMALL, self.coverage.share)

    @property
    def will_do(self) -> bool:
        """Whether to enrol what there is, should no better touches come."""
        return not self._count and self._good >= FEWEST

    @property
    def label(self) -> str:
        """Of the next touch."""
        number = int(self.counted) + 1
        if self._count:
            return f"{number} of {self._count}"
        if not self.samples:  # the sensor's size shows only in its first frame
            return "1"
        if self._small:
            return f"{number}, {self.coverage.share:.0%} covered"
        return f"{number} of {FEWEST}"


def enrol_at(
    reader: Reader, site: Site, request: Request, guide: Guide, count: int | None, timeout: float
) -> Enrolment:
    with site.open() as store:
        history = History(reader.info.identity).load(store)
    progress, touched = _touches(reader, history, count, timeout, guide)
    samples = {f"touch {number}": one for number, one in enumerate(progress.samples, 1)}
    with site.open(write=True) as store:
        enrolment = enrol(store, request, samples)
        for sample in touched:  # each has left its residue, counted or not
            history.credit(sample, enrolment.record.key)
        history.save(store)
    with suppress(ReaderError):  # a service that takes the reader back would judge the finger
        reader.wait_for_lift(LAST_LIFT)
    return enrolment


def _touches(
    reader: Reader, history: History, count: int | None, timeout: float, guide: Guide
) -> tuple[Progress, list[Sample]]:
    manifest = current_manifest()
    progress, faults = Progress(manifest.scorer, count), 0
    touched: list[Sample] = []
    while progress.done < 1:
        if (
            max(faults / (count or FEWEST), len(touched) / MOST_IMPRESSIONS)
            >= TOUCHES_AN_IMPRESSION
        ):
            raise UnusableCaptureError(
                "too many touches were unusable, so nothing was enrolled. "
                "Run `fpedge reader selftest`."
            )
        try:
            if faults or touched:
                reader.wait_for_lift(timeout, lambda: guide(WAITING))
            sample = history.screen(touch(reader, timeout, guide, progress.label), [manifest])
        except NoFingerError:
            if progress.will_do:
                break
            raise
        advice = ""
        if sample.quality.fault:
            faults += 1
            reader.signal("refused")
        else:
            touched.append(sample)
            advice = progress.add(sample)
        done, share = progress.done, progress.coverage.share
        guide(Event("judged", done, "", sample.quality, share, advice if done < 1 else ""))
    return progress, touched
