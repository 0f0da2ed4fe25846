"""Fit the score's four numbers to the impostor pairs of real sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpedge.arrays import Floats
from fpedge.evaluation.dataset import Trial
from fpedge.evaluation.rates import Pairs
from fpedge.evaluation.report import count_reaching
from fpedge.recognition.calibration import KNOT_SCORES, Calibration

TAIL_FROM = 0.99
SMALLEST_STEP = 0.01  # keeps the curve rising where a set is too small to show it


def impostor_groups(trial: Trial) -> list[Floats]:
    pairs = Pairs(trial.evidence, trial.dataset.fingers)
    return list(pairs.impostors(trial.dataset.people).values())


def fit(impostors: Sequence[Floats], floor: Calibration | None = None) -> Calibration:
    """Each number is that of the group where strangers do best, so no sensor is flattered."""
    shares = [1 - 10 ** (-score / 10) for score in KNOT_SCORES[1:]]
    knots = np.max([np.quantile(evidence, shares) for evidence in impostors], axis=0)
    knots = np.maximum(knots, floor.knots if floor else 0)
    knots = np.diff(knots, prepend=0).clip(SMALLEST_STEP).cumsum()
    tail = max(floor.tail if floor else SMALLEST_STEP, *map(_tail, impostors))
    return Calibration(knots.round(4).tolist(), round(tail, 4))


def _tail(evidence: Floats) -> float:
    """An exponential tail falls by a factor of e over its mean excess."""
    excess = evidence - np.quantile(evidence, TAIL_FROM)
    return float(excess[excess >= 0].mean() * np.log(10))


def check_left_out(impostors: dict[str, list[Floats]]) -> list[dict[str, Any]]:
    """False matches in each set, under the curve that the other sets give."""
    rows = []
    for name, (evidence, *_) in impostors.items():
        if others := [group for key in impostors if key != name for group in impostors[key]]:
            scores = fit(others).score(evidence)
            reached = count_reaching(scores)
            rows.append({"set": name, "pairs": len(scores), "false_matches": reached})
    return rows
