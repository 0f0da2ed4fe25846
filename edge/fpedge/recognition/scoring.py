"""From two templates to a score: minutiae first, then the skin between them where it can matter.

The minutiae alone give the plain score. Unless that is hopeless or beyond doubt, the prints are
aligned and the rescorer's score stands in its place, be it higher or lower.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.agreement import agreement
from fpedge.recognition.calibration import Calibration
from fpedge.recognition.matcher import Gallery, evidence_between
from fpedge.recognition.rescorer import Rescorer
from fpedge.recognition.template import Template

# Plain scores.
HOPELESS, HOPELESS_IF_LARGE = 3.0, 20.0
BEYOND_DOUBT = 140.0
MOST_GAIN = 5.0  # times the plain score: the skin alone makes no match

# The rescored evidence is the rescorer's log odds and the plain evidence together.
PLAIN_WORTH = 3.0
MOST_LOG_ODDS = 6.0  # times the plain evidence: on skin unlike any generated, it can be too sure
LARGE_DISCOUNT = 4.0  # strangers with one flow agree over more skin on whole prints
OFFSET = 25.0  # keeps the sum above 0


@dataclass(frozen=True)
class Scorer:
    plain: Calibration
    rescoring: tuple[Rescorer, Calibration] | None = None

    def between(self, a: Template, b: Template) -> float:
        return self.score(a, b, evidence_between(a, b))

    def against(self, probe: Template, views: Sequence[Template], needed: float = 0) -> Floats:
        """A score that cannot reach `needed` may come out lower than `between` gives it."""
        return self.scores(probe, views, Gallery(views).evidence(probe), needed)

    def among(self, templates: Sequence[Template], needed: float = 0) -> Floats:
        """Every pair's score, with 0 on the diagonal."""
        gallery, scores = Gallery(templates), np.zeros((len(templates), len(templates)))
        for row, probe in enumerate(templates):
            scores[row, :row] = self.scores(probe, templates, gallery.evidence(probe, row), needed)
        return scores + scores.T

    def scores(
        self, probe: Template, views: Sequence[Template], evidence: Floats, needed: float = 0
    ) -> Floats:
        """As `against`, given the matcher's evidence for the first of the views."""
        plain = self.plain.score(evidence)
        scores = np.minimum(plain, HOPELESS) if self.rescoring else plain
        for index in np.flatnonzero(plain > max(HOPELESS, needed / MOST_GAIN)).tolist():
            scores[index] = self.score(probe, views[index], float(evidence[index]))
        return scores

    def score(self, a: Template, b: Template, evidence: float) -> float:
        plain = float(self.plain.score(evidence))
        if not (self.rescoring and a.texture and b.texture and HOPELESS < plain < BEYOND_DOUBT):
            return plain
        floor = HOPELESS_IF_LARGE if a.is_large and b.is_large else HOPELESS
        if plain <= floor:
            return plain
        rescorer, calibration = self.rescoring
        rescored = calibration.score(rescored_evidence(rescorer, a, b, evidence))
        return max(float(bounded(rescored, plain)), floor)


def bounded(rescored: Floats, plain: Floats | float) -> Floats:
    return np.minimum(rescored, MOST_GAIN * plain)


def rescored_evidence(rescorer: Rescorer, a: Template, b: Template, evidence: float) -> float:
    if a.packed > b.packed:  # one order makes it symmetric
        a, b = b, a
    if not (found := agreement(a, b)):
        return 0.0
    log_odds = min(rescorer.log_odds(found.tables), MOST_LOG_ODDS * evidence)
    if a.is_large and b.is_large:
        log_odds -= LARGE_DISCOUNT
    return max(OFFSET + log_odds + PLAIN_WORTH * evidence, 0)
