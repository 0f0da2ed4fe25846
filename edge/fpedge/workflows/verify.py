"""Decide whose finger a capture shows."""

from dataclasses import dataclass, field
from typing import Literal

from fpedge.quality.assessment import Quality
from fpedge.store import Record
from fpedge.workflows.roll import Roll
from fpedge.workflows.sample import Sample

WRONG_SCALES = (0.8, 0.9, 1.11, 1.25)
LIKELIEST = 32  # views that a rescaled probe is tried on


@dataclass(frozen=True)
class Verdict:
    """Only a `no-match` is a failed attempt: a good, new capture of a finger that nobody holds."""

    result: Literal["match", "no-match", "retry"]
    score: float = 0.0
    nearest: Record | None = field(default=None, repr=False)
    hint: str | None = None
    quality: Quality = field(default_factory=Quality)

    @property
    def record(self) -> Record | None:
        """Only a match names anyone."""
        return self.nearest if self.result == "match" else None


def verify(sample: Sample, roll: Roll) -> Verdict:
    quality = sample.quality
    if quality.fault:
        return Verdict("retry", hint=quality.hint, quality=quality)
    if not roll.records:
        hint = "Nobody is enrolled. Run `fpedge enroll` first."
        return Verdict("no-match" if quality.usable else "retry", hint=hint, quality=quality)
    (best, nearest), *others = roll.search(sample)
    if best < roll.threshold:
        resolution = _resolution_hint(sample, roll)
        failed = quality.usable and not resolution
        return Verdict(
            "no-match" if failed else "retry", best, nearest, resolution or quality.hint, quality
        )
    if not all(record.belongs_to(nearest.user) for _, record in others):
        hint = "The image matches two people. Show one finger alone."
        return Verdict("retry", best, nearest, hint, quality)
    return Verdict("match", best, nearest, quality.hint, quality)


def _resolution_hint(sample: Sample, roll: Roll) -> str | None:
    """A match at another scale is only reported: accepting it would multiply a stranger's odds."""
    probe, shelf = sample.template, roll.shelves[0]
    score, scale = max((shelf.scores(probe.scaled(s), LIKELIEST).max(), s) for s in WRONG_SCALES)
    if score < roll.threshold:
        return None
    return (
        f"The image was read at {probe.dpi:g} dpi, but its resolution looks nearer "
        f"{probe.dpi / scale:.0f}. Give the true one with --dpi, or press without sliding."
    )
