"""Merge impressions of one finger into one view, which covers more and has steadier bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.calibration import Calibration
from fpedge.recognition.columns import FARTHEST_PLACE
from fpedge.recognition.contract import MOST_MINUTIAE
from fpedge.recognition.matcher import Gallery, paired_minutiae
from fpedge.recognition.template import Template, embeddings

SURE_FIT = 50  # the score from which an impression is placed
SAME_PLACE, SAME_DIRECTION = 9.0, 0.6  # pixels and radians
STIFFNESS = 30.0  # pixels over which the skin's stretch is taken to be even


def best_turn(ours: Floats, onto: Floats) -> complex:
    """That brings the places `ours` nearest to `onto`, about their middles; a unit number."""
    return complex(np.exp(1j * np.angle(np.vdot(ours - ours.mean(), onto - onto.mean()))))


def carried_over(places: Floats, ours: Floats, onto: Floats) -> tuple[Floats, complex]:
    """Where `places` go when skin moves so that `ours` lie on `onto`, and its turn."""
    turn, pull = (
        best_turn(ours, onto),
        1 / (np.abs(places[:, None] - ours) ** 2 + STIFFNESS**2) ** 2,
    )
    return places * turn + pull @ (onto - ours * turn) / pull.sum(axis=1), turn


@dataclass(frozen=True)
class _Votes:
    """One row a minutia: sums over its sightings, each weighted by its confidence."""

    sums: Floats  # columns: 1, place, heading, fork, then the bits; those two as -1 or 1

    @classmethod
    def of(cls, template: Template) -> "_Votes":
        places, headings = template.poses
        signs = 2.0 * np.column_stack([template.rows["fork"], template.bits]) - 1
        table = np.column_stack([np.ones(len(places)), places, headings, signs])
        return cls(table * (template.working_minutiae[:, 3:] + 1e-3))

    @property
    def weights(self) -> Floats:
        return self.sums[:, 0].real

    @property
    def places(self) -> Floats:
        return self.sums[:, 1] / self.weights

    def moved(self, pairs: Floats, onto: Floats) -> "_Votes":
        """Turned, shifted and stretched so that the minutiae `pairs` lie on the places `onto`."""
        places, turn = carried_over(self.places, self.places[pairs], onto)
        sums = self.sums.copy()
        sums[:, 1], sums[:, 2] = places * self.weights, sums[:, 2] * turn
        return _Votes(sums)

    def joined(self, other: "_Votes") -> "_Votes":
        gaps = np.abs(other.places[:, None] - self.places)
        gaps[np.abs(np.angle(other.sums[:, 2:3] * self.sums[:, 2].conj())) > SAME_DIRECTION] = 1e9
        nearest = gaps.argmin(axis=1)
        same = gaps.argmin(axis=0)[nearest] == np.arange(len(gaps))
        same &= gaps.min(axis=1) < SAME_PLACE
        sums = self.sums.copy()
        sums[nearest[same]] += other.sums[same]
        sums = np.vstack([sums, other.sums[~same]])
        return _Votes(sums[np.argsort(-sums[:, 0].real, kind="stable")])

    def as_template(self, like: Template) -> Template:
        best = _Votes(self.sums[:MOST_MINUTIAE])
        places = np.column_stack([best.places.real, best.places.imag])
        places = (places - places.min(axis=0)).clip(max=FARTHEST_PLACE)
        minutiae = np.column_stack([places, np.angle(best.sums[:, 2]), best.weights.clip(max=1)])
        return like.with_minutiae(minutiae, best.sums[:, 3].real > 0, best.sums[:, 4:].real > 0)


def mosaic(impressions: Sequence[Template], calibration: Calibration) -> Template | None:
    """None unless at least two of the impressions fit together."""
    waiting = list(impressions)
    kinship = np.stack(list(map(Gallery(waiting).evidence, waiting)))
    view = waiting.pop(int((kinship.sum(axis=1) - kinship.diagonal()).argmax()))
    votes, placed = _Votes.of(view), [view]
    while waiting:
        scores = calibration.score(Gallery(waiting).evidence(view))
        if scores.max() < SURE_FIT:
            break
        placed.append(waiting.pop(int(scores.argmax())))
        theirs, ours = np.array(paired_minutiae(placed[-1], view)).T
        votes = votes.joined(_Votes.of(placed[-1]).moved(theirs, votes.places[ours]))
        view = votes.as_template(view)
    if len(placed) == 1:
        return None
    return view.with_embedding(embeddings(placed).sum(axis=0))
