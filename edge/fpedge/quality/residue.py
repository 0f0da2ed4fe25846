"""Tell the ridges of this touch from what earlier ones left, and from marks on the sensor.

Residue can be as clear as a faint finger. What gives it away is its place: it lies exactly where
the touch that left it lay, and a person almost never touches twice within a tenth of a millimetre.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.recognition.columns import DIRECTION_STEP, MINUTIA, PLACE_STEP
from fpedge.recognition.extractor import Extraction
from fpedge.recognition.matcher import paired_minutiae
from fpedge.recognition.template import Template

SAME_PLACE = 2.0  # pixels
SAME_PLACE_IF_FAINT, FAINTER = 5.0, 0.6  # a lifting finger smears its residue
SAME_DIRECTION = 0.85  # a cosine
ALIKE_BITS = 70  # that differ, at most
COINCIDENCE = 1  # minutia that may lie in place by chance
SURELY_MOVED = 7  # pairs of minutiae
WHOLE_PRINT = 1 / 3  # of the minutiae: with so many bold ones in place, none is new
COPY_BITS = 45  # that differ, at most, between two readings of the same ridges
COPIED, COPIED_SHARE = 3, 0.45  # minutiae with one shift, and their share of all that are alike
REACH = 45.0  # pixels of ridges that a descriptor takes in


@dataclass(frozen=True)
class Trace:
    """Where a frame's minutiae lay, and how bold they were. It holds no pixels."""

    template: Template
    strengths: bytes

    @classmethod
    def of(cls, seen: Extraction) -> Trace:
        levels = np.ceil(4 * seen.strengths).clip(1, 255).astype(np.uint8)
        return cls(seen.template, levels.tobytes())

    @property
    def levels(self) -> Integers:
        return np.frombuffer(self.strengths, np.uint8)

    @property
    def level(self) -> float:
        """How bold it is as a whole."""
        from statistics import median  # slow to import, and only a reader's frames need it

        return median(self.strengths or [0])


def in_place(now: Trace, earlier: Sequence[Trace], may_be_bold: int) -> Flags:
    """For each earlier trace, which minutiae of `now` were already there.

    Of all but the first `may_be_bold` traces, only fainter copies count.
    """
    found, ours = np.zeros((len(earlier), len(now.strengths)), bool), now.template.rows
    theirs = np.frombuffer(b"".join(trace.template.packed for trace in earlier), MINUTIA)
    before = np.frombuffer(b"".join(trace.strengths for trace in earlier), np.uint8)
    source = np.repeat(np.arange(len(earlier)), [len(trace.strengths) for trace in earlier])
    here, there = (rows["place"].astype(np.int32) for rows in (ours, theirs))
    one, other = np.nonzero(np.abs(here[:, :1] - there[:, 0]) <= SAME_PLACE_IF_FAINT / PLACE_STEP)
    apart = PLACE_STEP * np.hypot(*(here[one] - there[other]).T)
    close = (apart <= SAME_PLACE_IF_FAINT) & (now.levels[one] <= FAINTER * before[other])
    close |= (apart <= SAME_PLACE) & (source[other] < may_be_bold)
    one, other = one[close], other[close]
    differing = np.bitwise_count(ours["descriptor"][one] ^ theirs["descriptor"][other]).sum(axis=1)
    turn = (ours["direction"][one] - theirs["direction"][other]) * DIRECTION_STEP
    same = (differing <= ALIKE_BITS) & (np.cos(turn) >= SAME_DIRECTION)
    found[source[other[same]], one[same]] = True
    return found


def stale_places(now: Trace, recent: Sequence[Trace], older: Iterable[Trace]) -> Floats:
    """As x + iy. Of an `older` touch, only something fainter can be left.

    All the traces must be of comparable generations.
    """
    stale, earlier = np.zeros(len(now.strengths), bool), [*recent, *older]
    sightings = in_place(now, earlier, may_be_bold=len(recent))
    for number in np.flatnonzero(sightings.sum(axis=1) > COINCIDENCE):
        if not _has_moved(now, earlier[number], sightings[number]):
            stale |= _all_that_is_left(now, earlier[number], sightings[number])
    return now.template.poses[0, stale]


def _has_moved(now: Trace, earlier: Trace, found: Flags) -> bool:
    """A finger that has only turned leaves a few minutiae in place, round the turn's centre.

    Noise scatters faint minutiae too, so it is their common shift and turn that is judged.
    """
    pairs = paired_minutiae(now.template, earlier.template)
    if len(pairs) < SURELY_MOVED:
        return False
    ours, theirs = (
        t.template.poses[0, side]
        for t, side in zip((now, earlier), np.transpose(pairs), strict=True)
    )
    arms = ours - ours.mean()
    turn = np.exp(1j * np.angle(np.vdot(arms, theirs - theirs.mean())))
    moved = np.abs(theirs.mean() + turn * arms - ours) > SAME_PLACE_IF_FAINT
    return bool(moved.sum() >= max(SURELY_MOVED, found.sum()))


def _all_that_is_left(now: Trace, earlier: Trace, found: Flags) -> Flags:
    """Residue also shows minutiae that its touch's template had no room for."""
    nearest = np.abs(now.template.poses[0, :, None] - earlier.template.poses[0]).argmin(axis=1)
    faint = now.levels <= FAINTER * earlier.levels[nearest]
    return found | faint | ((found & ~faint).mean() >= WHOLE_PRINT)


def is_shifted_copy(now: Trace, earlier: Trace, may_be_bold: bool) -> bool:
    """Whether `now` shows the very ridges of `earlier`, moved but neither turned nor stretched.

    Bytes that are lost on the wire move every later row, and with them residue from its place.
    """
    ours, theirs = now.template.rows["descriptor"], earlier.template.rows["descriptor"]
    one, other = np.nonzero(np.bitwise_count(ours[:, None] ^ theirs).sum(axis=2) <= COPY_BITS)
    shifts = now.template.poses[0, one] - earlier.template.poses[0, other]
    together = np.abs(shifts[:, None] - shifts) <= SAME_PLACE
    faint = now.levels[one] <= FAINTER * earlier.levels[other]
    if together[faint][:, faint].sum(axis=1).max(initial=0) > COINCIDENCE:
        return True
    needed = max(COPIED, COPIED_SHARE * len(shifts))
    return may_be_bold and bool(together.sum(axis=1).max(initial=0) >= needed)


def fixed_places(now: Trace, others: Sequence[Trace]) -> Floats:
    """What lies in one place in three of an enrolment's impressions, or both of two."""
    sightings = in_place(now, others, may_be_bold=len(others)).sum(axis=0)
    return now.template.poses[0, sightings >= np.clip(len(others), 1, 2)]
