"""Fit the score's two curves, four numbers each, to the impostor pairs of real sets."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.evaluation.dataset import Dataset, samples_of
from fpedge.evaluation.pool import Pool, lower
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import KNOT_SCORES, Calibration
from fpedge.recognition.extractor import Networks
from fpedge.recognition.rescorer import Rescorer
from fpedge.recognition.scoring import BEYOND_DOUBT, MOST_GAIN, bounded, rescored_evidence
from fpedge.recognition.template import Template
from fpedge.system.parallel import on_every_core

CONDITIONS = {
    "whole": AS_TAKEN,
    **{f"crops of {side}": Conditions(crop=side, bits=4) for side in (192, 160, 128)},
    "fine ridges": Conditions(scale=0.75, crop=144, bits=4),
}
CHECKED_SCORES = (40, 50, 60)
TAIL_FROM, TAIL_PAIRS = 1e-2, 300  # the tail is the top share of a group, and so many at most
FEWEST_ABOVE = 10  # pairs, for a quantile to be believed
SMALLEST_STEP = 0.01  # keeps the curve rising where a set is too small to show it


@dataclass(frozen=True)
class Impostors:
    """Every such pair under one condition."""

    templates: list[Template]
    images: Integers  # 2 x pairs
    sets: Integers  # likewise
    own: Flags  # two fingers of one person
    evidence: Floats

    @classmethod
    def of(cls, pool: Pool) -> Impostors:
        unmated = ~pool.pairs(pool.fingers)
        images = np.array(np.tril_indices(len(pool.samples), -1), np.int32)[:, unmated]
        templates = [sample.template for sample in pool.samples]
        own, evidence = pool.pairs(pool.people)[unmated], lower(pool.evidence)[unmated]
        return cls(templates, images, pool.sets[images].astype(np.int16), own, evidence)

    def rescored(self, rescorer: Rescorer, plain: Calibration) -> Floats:
        """Their rescored evidence; 0 for those that cannot reach a checked score."""

        def of(pair: int) -> float:
            a, b = (self.templates[image] for image in self.images[:, pair])
            return rescored_evidence(rescorer, a, b, float(self.evidence[pair]))

        hopeful = np.flatnonzero(MOST_GAIN * plain.score(self.evidence) >= min(CHECKED_SCORES))
        found = np.zeros_like(self.evidence)
        found[hopeful] = on_every_core(of, hopeful.tolist(), "rescoring")
        return found

    def groups(self, without: int = -1) -> list[Flags]:
        """All pairs, and those in which strangers do better: on one sensor, and of one person."""
        kept = (self.sets != without).all(axis=0)
        return [kept, kept & (self.sets[0] == self.sets[1]), kept & self.own]


def impostors_in(datasets: list[Dataset], networks: Networks) -> list[Impostors]:
    return [
        Impostors.of(Pool.of(datasets, [samples_of(d, networks, None, taken) for d in datasets]))
        for taken in CONDITIONS.values()
    ]


def calibrate(
    impostors: list[Impostors], names: list[str], rescorer: Rescorer | None, floor: Manifest | None
) -> dict[str, Any]:
    """The manifest's section. The score is nowhere more lenient than `floor`'s."""

    def curve(values: list[Floats], least: Calibration | None, without: int = -1) -> Calibration:
        pairs = zip(impostors, values, strict=True)
        return fit([own[group] for one, own in pairs for group in one.groups(without)], least)

    evidence = [one.evidence for one in impostors]
    plain = curve(evidence, floor.calibration if floor else None)
    rescored = [one.rescored(rescorer, plain) for one in impostors] if rescorer else []

    def false_matches(number: int) -> dict[str, Any]:
        """Among the pairs with an image of that set, under the curves that the others give."""
        chosen = [(one.sets == number).any(axis=0) for one in impostors]
        scores = curve(evidence, None, number).score(_picked(evidence, chosen))
        if rescorer:
            second = curve(rescored, None, number).score(_picked(rescored, chosen))
            scores = np.where(scores < BEYOND_DOUBT, bounded(second, scores), scores)
        reached = {str(score): int((scores >= score).sum()) for score in CHECKED_SCORES}
        return {"set": names[number], "pairs": len(scores), "false_matches": reached}

    least = floor.rescored if floor else None
    return {
        "curve": asdict(plain),
        "rescored": asdict(curve(rescored, least)) if rescorer else None,
        "sets": names,
        "conditions": list(CONDITIONS),
        "left_out": list(map(false_matches, range(len(names)))) if len(names) > 1 else [],
    }


def _picked(values: list[Floats], chosen: list[Flags]) -> Floats:
    return np.concatenate([own[kept] for own, kept in zip(values, chosen, strict=True)])


def fit(groups: Sequence[Floats], floor: Calibration | None = None) -> Calibration:
    """The lowest curve that no group of impostors rises above, as far as each can be measured."""
    groups = [np.sort(evidence)[::-1] for evidence in groups if len(evidence)]
    # Only the largest groups show how the tail falls; a few look-alike fingers sway the others.
    enough = max(map(len, groups)) / 2
    tail = max(_tail(evidence) for evidence in groups if len(evidence) >= enough)
    tail = max(tail, floor.tail if floor else SMALLEST_STEP)
    last = max(_last_knot(evidence, tail) for evidence in groups)
    decades = np.array(KNOT_SCORES[1:]) / 10
    knots = np.max([np.quantile(evidence, 1 - 10**-decades) for evidence in groups], axis=0)
    knots[-1] = last
    knots = np.maximum(knots, last - tail * (decades[-1] - decades))
    knots = np.maximum(knots, floor.knots if floor else 0)
    knots = np.diff(knots, prepend=0).clip(SMALLEST_STEP).cumsum()
    return Calibration(knots.round(4).tolist(), round(tail, 4))


def _tail(descending: Floats) -> float:
    """An exponential tail falls by a factor of e over its mean excess."""
    top = descending[: int(np.clip(TAIL_FROM * len(descending), FEWEST_ABOVE, TAIL_PAIRS)) + 1]
    return float((top - top[-1]).mean() * np.log(10))


def _last_knot(descending: Floats, tail: float) -> float:
    """Where a line that falls by `tail` must stand, to stay above the group's top quantiles."""
    first = min(FEWEST_ABOVE, len(descending))
    ranks = np.arange(first, max(first, int(len(descending) * 10 ** (-KNOT_SCORES[-1] / 10))) + 1)
    decades = np.log10(len(descending) / ranks) - KNOT_SCORES[-1] / 10
    return float((descending[ranks - 1] - tail * decades).max())
