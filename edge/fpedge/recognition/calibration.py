"""From the matcher's evidence to a score that states a false match rate."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpedge.arrays import Floats

ODDS = 50_000  # a stranger's attempts for each false accept, against a whole store
KNOT_SCORES = (0, 10, 20, 30)
HIGHEST_SCORE = 1e6  # far beyond any evidence


@dataclass(frozen=True)
class Calibration:
    """Straight lines through measured points, then an exponential tail."""

    knots: list[float]  # the evidence that one impostor pair in 10, 100 and 1,000 reaches
    tail: float  # beyond those, the evidence that makes a false match ten times rarer

    def __post_init__(self) -> None:
        steps = np.diff([0, *self.knots, self.knots[-1] + self.tail])
        if len(steps) != len(KNOT_SCORES) or not (np.isfinite(steps) & (steps > 0)).all():
            raise ValueError("the calibration must rise through three knots and a tail")

    def score(self, evidence: Floats | float) -> Floats:
        return np.asarray(np.interp(evidence, *self._points))

    @cached_property
    def _points(self) -> Floats:
        end = self.knots[-1] + self.tail * (HIGHEST_SCORE - KNOT_SCORES[-1]) / 10
        return np.array([[0, *self.knots, end], [*KNOT_SCORES, HIGHEST_SCORE]])


def threshold(comparisons: int, odds: int = ODDS) -> float:
    """The score that a stranger reaches once in `odds` attempts of that many comparisons.

    Their chances are added, which errs on the safe side: impressions of one finger are alike.
    """
    return 10 * math.log10(odds * max(comparisons, 1))
