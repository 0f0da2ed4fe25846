"""Tell the ridges of this touch from what earlier ones left, and from marks on the sensor.

Residue can be as clear as a faint finger. What gives it away is its place: it lies exactly where
the touch that left it lay, and a person almost never touches twice within a tenth of a millimetre.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.recognition.extractor import Extraction
from fpedge.recognition.matcher import paired_minutiae
from fpedge.recognition.template import Template

SAME_PLACE = 2.0  # pixels
SAME_PLACE_IF_FAINT, FAINTER = 5.0, 0.6  # a lifting finger smears its residue
SAME_DIRECTION = 0.85  # a cosine
ALIKE_BITS = 70  # that differ, at most
COINCIDENCE = 1  # minutia that may lie in place by chance
SURELY_MOVED = 7  # pairs of minutiae
REACH = 45.0  # pixels of ridges that a descriptor takes in


@dataclass(frozen=True)
class Trace:
    """Where a frame's minutiae lay, and how bold they were. It holds no pixels."""

    template: Template
    strengths: bytes

    @classmethod
    def of(cls, seen: Extraction) -> "Trace":
        levels = np.ceil(4 * seen.strengths).clip(1, 255).astype(np.uint8)
        return cls(seen.template, levels.tobytes())

    @property
    def levels(self) -> Integers:
        return np.frombuffer(self.strengths, np.uint8)


def in_place(now: Trace, earlier: Trace, only_fainter: bool = False) -> Flags:
    """Which of the minutiae of `now` were already there."""
    ours, theirs = now.template.poses, earlier.template.poses
    apart = np.abs(ours[0, :, None] - theirs[0])
    one, other = np.nonzero(apart <= SAME_PLACE_IF_FAINT)
    close = now.levels[one] <= FAINTER * earlier.levels[other]
    if not only_fainter:
        close |= apart[one, other] <= SAME_PLACE
    bits = now.template.rows["descriptor"][one] ^ earlier.template.rows["descriptor"][other]
    alike = np.bitwise_count(bits).sum(axis=1) <= ALIKE_BITS
    aligned = (ours[1, one] * theirs[1, other].conj()).real >= SAME_DIRECTION
    found = np.zeros(len(now.strengths), bool)
    found[one[close & alike & aligned]] = True
    return found


def stale_places(now: Trace, recent: Iterable[Trace], older: Iterable[Trace]) -> Floats:
    """As x + iy. Of an `older` touch, only something fainter can be left."""
    stale = np.zeros(len(now.strengths), bool)
    for traces, only_fainter in ((recent, False), (older, True)):
        for earlier in traces:
            if earlier.template.generation == now.template.generation:
                found = in_place(now, earlier, only_fainter)
                if found.sum() > COINCIDENCE and not _has_moved(now, earlier, found):
                    stale |= found | _faded(now, earlier)
    return now.template.poses[0, stale]


def _has_moved(now: Trace, earlier: Trace, found: Flags) -> bool:
    """A finger that has only turned leaves a few minutiae in place, round the turn's centre."""
    ours, theirs = np.array(paired_minutiae(now.template, earlier.template), int).reshape(-1, 2).T
    apart = np.abs(now.template.poses[0, ours] - earlier.template.poses[0, theirs])
    return bool((apart > SAME_PLACE_IF_FAINT).sum() >= max(SURELY_MOVED, found.sum()))


def _faded(now: Trace, earlier: Trace) -> Flags:
    """Residue shows minutiae that its touch's template had no room for, but none of them boldly."""
    nearest = np.abs(now.template.poses[0, :, None] - earlier.template.poses[0]).argmin(axis=1)
    return now.levels <= FAINTER * earlier.levels[nearest]


def fixed_places(now: Trace, others: Sequence[Trace]) -> Floats:
    """What lies in one place in three of an enrolment's impressions, or both of two."""
    sightings = sum((in_place(now, other) for other in others), np.zeros(len(now.strengths)))
    return now.template.poses[0, sightings >= np.clip(len(others), 1, 2)]
