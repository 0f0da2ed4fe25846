"""Merge impressions of one finger into one view, which covers more and has steadier bits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.columns import FARTHEST_PLACE
from fpedge.recognition.contract import MOST_MINUTIAE
from fpedge.recognition.layout import Placed, joined_texture
from fpedge.recognition.template import Template, embeddings

SAME_PLACE, SAME_DIRECTION = 9.0, 0.6  # pixels and radians


@dataclass(frozen=True)
class _Votes:
    """One row a minutia: sums over its sightings, each weighted by its confidence."""

    sums: Floats  # columns: 1, place, heading, fork, then the bits; those two as -1 or 1

    @classmethod
    def of(cls, placed: Placed) -> _Votes:
        template, (places, headings) = placed.template, placed.poses
        signs = 2.0 * np.column_stack([template.rows["fork"], template.bits]) - 1
        table = np.column_stack([np.ones(len(places)), places, headings, signs])
        return cls(table * (template.working_minutiae[:, 3:] + 1e-3))

    @property
    def weights(self) -> Floats:
        return self.sums[:, 0].real

    @property
    def places(self) -> Floats:
        return self.sums[:, 1] / self.weights

    def joined(self, other: _Votes) -> _Votes:
        gaps = np.abs(other.places[:, None] - self.places)
        gaps[np.abs(np.angle(other.sums[:, 2:3] * self.sums[:, 2].conj())) > SAME_DIRECTION] = 1e9
        nearest = gaps.argmin(axis=1)
        same = gaps.argmin(axis=0)[nearest] == np.arange(len(gaps))
        same &= gaps.min(axis=1) < SAME_PLACE
        sums = self.sums.copy()
        sums[nearest[same]] += other.sums[same]
        sums = np.vstack([sums, other.sums[~same]])
        return _Votes(sums[np.argsort(-sums[:, 0].real, kind="stable")])


def mosaic(placed: Sequence[Placed]) -> Template | None:
    """None unless at least two impressions were placed."""
    if len(placed) < 2:
        return None
    votes = _Votes.of(placed[0])
    for one in placed[1:]:
        votes = votes.joined(_Votes.of(one))
    best = _Votes(votes.sums[:MOST_MINUTIAE])
    origin = complex(best.places.real.min(), best.places.imag.min())
    x, y = np.minimum([(best.places - origin).real, (best.places - origin).imag], FARTHEST_PLACE)
    minutiae = np.column_stack([x, y, np.angle(best.sums[:, 2]), best.weights.clip(max=1)])
    texture = joined_texture(placed)
    view = replace(placed[0].template, texture=texture and texture.moved(-origin))
    view = view.with_minutiae(minutiae, best.sums[:, 3].real > 0, best.sums[:, 4:].real > 0)
    return view.with_embedding(embeddings([one.template for one in placed]).sum(axis=0))
