"""Enrol at a reader: ask for touches until they cover the finger's pad, and say where."""

from collections.abc import Callable

import numpy as np

from fpedge.errors import UnusableCaptureError
from fpedge.fingerprints.enrol import (
    MOST_IMPRESSIONS,
    NotOneFingerError,
    chains,
    is_from_small_sensor,
)
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.touch import Guide, Prompt
from fpedge.inference.loading import current_manifest
from fpedge.recognition.coverage import Coverage, Move, coverage
from fpedge.recognition.layout import SURE_FIT, lay_out
from fpedge.recognition.scoring import Scorer
from fpedge_sensors.errors import NoFingerError

FEWEST, FEWEST_IF_SMALL = 4, 8  # touches that count
NEW_SHARE = 0.02  # of a small touch that must be new skin, for it to count
MOST_UNCOUNTED = 6  # touches in a row that do not count; then what there is must do
TOUCHES_AN_IMPRESSION = 3  # before an enrolment gives up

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
        self._uncounted = 0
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
        if self.is_sufficient and not np.isin(self._linked, linked).all():
            # Whoever comes after a person who stopped early must not outvote them.
            self._uncounted += 1
            return APART
        covered = coverage(lay_out([templates[n] for n in linked], scores[np.ix_(linked, linked)]))
        advice = MOVES[covered.move] if covered.move else ""
        counted = sum(1 if samples[n].quality.usable else 0.5 for n in linked)
        apart = linked[-1] < len(self.samples)
        self._good += sample.quality.usable and not apart
        links_others = len(linked) > len(self._linked) + 1
        if not (apart or links_others) and self._adds_nothing(sample, covered):
            self._uncounted += 1
            return f"{NOTHING_NEW} {advice}"
        self._uncounted = self._uncounted + 1 if apart else 0
        self.samples, self._scores, self.counted, self.coverage = samples, scores, counted, covered
        self._linked = linked
        return APART if apart else advice

    def _adds_nothing(self, sample: Sample, covered: Coverage) -> bool:
        """On a large sensor the first few touches are wanted even so: they steady the record."""
        if self._count or not sample.template.texture or not self.samples:
            return False
        if not self._small and self.counted < FEWEST:
            return False
        return covered.new < NEW_SHARE

    @property
    def done(self) -> float:
        """From 0 to 1."""
        if len(self.samples) == MOST_IMPRESSIONS or (
            self._uncounted >= MOST_UNCOUNTED and self.is_sufficient
        ):
            return 1
        if self._count:
            return min(self.counted / self._count, 1)
        if not self._small:  # its first touch shows most of the pad
            return min(self.counted / FEWEST, 1)
        return min(self.counted / FEWEST_IF_SMALL, self.coverage.share)

    @property
    def is_sufficient(self) -> bool:
        """Whether to enrol what there is, should no better touches come."""
        return not self._count and self._good >= FEWEST

    @property
    def has_first_finger(self) -> bool:
        """Whether the first good touch is linked to the rest, as a passer-by's would not be."""
        usable = [number for number, one in enumerate(self.samples) if one.quality.usable]
        return not usable or usable[0] in self._linked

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


def collect_touches(
    take: Callable[[str], Sample], guide: Guide, count: int | None
) -> dict[str, Sample]:
    """Touches that cover one finger, by name. `take` waits for the one that has a given label."""
    progress, faults, touches = Progress(current_manifest().scorer, count), 0, 0
    while progress.done < 1:
        if max(faults / (count or FEWEST), touches / MOST_IMPRESSIONS) >= TOUCHES_AN_IMPRESSION:
            raise UnusableCaptureError(
                "too many touches were unusable, so nothing was enrolled. "
                "Run `fpedge reader selftest`."
            )
        try:
            sample = take(progress.label)
        except NoFingerError:
            if progress.is_sufficient:
                break
            raise
        advice = ""
        if sample.quality.fault:
            faults += 1
        else:
            touches += 1
            advice = progress.add(sample)
        done, share = progress.done, progress.coverage.share
        guide(Prompt("judged", done, "", sample.quality, share, advice if done < 1 else ""))
    if not progress.has_first_finger:
        raise NotOneFingerError(
            "these touches are not of one finger: the first overlaps none of the rest. Nothing "
            "was enrolled. Start again, with the middle of the finger."
        )
    return {f"touch {number}": one for number, one in enumerate(progress.samples, 1)}
