"""Decide whose finger a capture shows."""

from dataclasses import dataclass, field, replace
from typing import Literal

from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import SURELY_THEIRS, Candidate, Searcher, best_of, best_scores
from fpedge.quality.assessment import Quality
from fpedge.recognition.scoring import MOST_GAIN
from fpedge.store import Record

EARLY_MARGIN = 20  # over the threshold: an early look risks a hundredth of what a frame does
WRONG_SCALES = (0.8, 0.9, 1.11, 1.25)
TWO_PEOPLE = "The image matches two people. Show one finger alone."

Result = Literal["match", "no-match", "retry"]


@dataclass(frozen=True)
class Verdict:
    """Only a `no-match` is a failed attempt: a good, new capture of a finger that nobody holds."""

    result: Result
    score: float = 0.0
    nearest: Record | None = field(default=None, repr=False)
    hint: str | None = None
    quality: Quality = field(default_factory=Quality)
    threshold: float | None = None  # the score that it had to reach
    misread: bool = False  # the hint is about the resolution, for whoever set the reader up

    @property
    def record(self) -> Record | None:
        """The record that matched, if one did."""
        return self.nearest if self.result == "match" else None


def verify(sample: Sample, searcher: Searcher) -> Verdict:
    return replace(_decide(sample, searcher), threshold=searcher.threshold)


def verify_top(top: Sample, searcher: Searcher) -> Verdict | None:
    """A match on the first rows of a frame. Anything else waits for the rest."""
    needed = searcher.threshold + EARLY_MARGIN
    found = searcher.candidates(top)
    best, nearest = best_of(found) if found else (0.0, None)
    if not nearest or best < needed or _matches_another(found, nearest, searcher):
        return None
    return Verdict("match", best, nearest, None, top.quality, needed)


def surely_whose(sample: Sample, searcher: Searcher, verdict: Verdict | None = None) -> str | None:
    """The key of the record whose finger a touch shows, even if it could not be let in.

    A `verdict` from the same searcher saves searching again.
    """
    if sample.repeated or not len(sample.template.rows):
        return None
    if verdict and not sample.template.crowded:  # two fingers are never matched, but leave residue
        score, record = verdict.score, verdict.nearest
    else:
        found = searcher.candidates(sample)
        score, record = best_of(found) if found else (0, None)
    return record.key if record and score >= SURELY_THEIRS else None


def _decide(sample: Sample, searcher: Searcher) -> Verdict:
    quality = sample.quality
    if quality.fault:
        return Verdict("retry", hint=quality.hint, quality=quality)
    if searcher.is_empty():
        hint = "Nobody is enrolled. Run `fpedge enroll` first."
        return Verdict("no-match" if quality.usable else "retry", hint=hint, quality=quality)
    found = searcher.candidates(sample)
    best, nearest = best_of(found) if found else (0.0, None)
    if not nearest or best < searcher.threshold:
        if advice := _resolution_hint(sample, found, searcher):
            return Verdict("retry", best, nearest, advice, quality, misread=True)
        result: Result = "no-match" if quality.usable else "retry"
        return Verdict(result, best, nearest, quality.hint, quality)
    if _matches_another(found, nearest, searcher):
        return Verdict("retry", best, nearest, TWO_PEOPLE, quality)
    return Verdict("match", best, nearest, quality.hint, quality)


def _matches_another(found: list[Candidate], nearest: Record, searcher: Searcher) -> bool:
    return any(s >= searcher.threshold and other.person != nearest.person for s, other in found)


def _resolution_hint(sample: Sample, found: list[Candidate], searcher: Searcher) -> str | None:
    """A match at another scale is only reported: accepting it would multiply a stranger's odds."""
    # A sketch knows no scale, so the owner's would be the first.
    probe, records = sample.template, [record for _, record in found[:1]]
    needed = MOST_GAIN * searcher.threshold / 2  # a wrong scale is told only from a plain likeness
    score, scale = max(
        (
            best_scores(probe.scaled(scale), records, searcher.manifests[0], needed).max(initial=0),
            scale,
        )
        for scale in WRONG_SCALES
    )
    if score < searcher.threshold:
        return None
    return (
        f"The image was read at {probe.dpi:g} dpi, but its resolution looks nearer "
        f"{probe.dpi / scale:.0f}. Give the true one with --dpi, or press without sliding."
    )
