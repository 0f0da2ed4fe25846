"""Error rates of one-to-one comparison, with intervals. Rates are shares from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Flags, Floats, Integers

FMR_POINTS = (1e-2, 1e-3, 1e-4)
RESAMPLES = 400
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    """Errors when scores at or above a threshold match, for rising thresholds."""

    fmr: Floats
    fnmr: Floats

    def eer(self) -> float:
        nearest = np.abs(self.fmr - self.fnmr).argmin()
        return float(self.fmr[nearest] + self.fnmr[nearest]) / 2

    def fnmr_at(self, fmr: float) -> float:
        return float(self.fnmr[self.fmr <= fmr * (1 + 1e-9)].min())

    def figures(self) -> list[float]:
        return [self.eer(), *map(self.fnmr_at, FMR_POINTS)]


class Pairs:
    """Every unordered pair of a set, once."""

    def __init__(self, scores: Floats, fingers: Integers) -> None:
        first, second = np.triu_indices(len(scores), 1)
        order = np.argsort(scores[first, second], kind="stable")
        self._first, self._second = first[order], second[order]
        self.scores = scores[self._first, self._second]
        self.mated = self.share(fingers)
        self._ties_start = np.unique(self.scores, return_index=True)[1]

    def share(self, labels: Integers) -> Flags:
        """For each pair, whether its images have the same label."""
        return labels[self._first] == labels[self._second]

    def least(self, values: Integers) -> Integers:
        """For each pair, the lower of its images' values."""
        return np.minimum(values[self._first], values[self._second])

    def impostors(self, people: Integers | None) -> dict[str, Floats]:
        """The scores of all non-mated pairs; and, if known, of one person's own fingers."""
        groups = {"all": ~self.mated}
        if people is not None:
            groups["own_fingers"] = ~self.mated & self.share(people)
        return {name: self.scores[chosen] for name, chosen in groups.items()}

    def curve(self, weights: Floats | float = 1.0) -> Curve:
        mated = np.add.reduceat(weights * self.mated, self._ties_start)
        unmated = np.add.reduceat(weights * ~self.mated, self._ties_start)
        below_mated, below_unmated = (np.r_[0, counts.cumsum()] for counts in (mated, unmated))
        return Curve(fmr=1 - below_unmated / below_unmated[-1], fnmr=below_mated / below_mated[-1])

    def resampled_figures(self, units: Integers, seed: int) -> Floats:
        """`Curve.figures` for sets drawn, with replacement, a finger or a person at a time.

        Pairs that share a finger are not independent, so drawing pairs would flatter us.
        """
        rng, count = np.random.default_rng(seed), units.max() + 1
        one, other = units[self._first], units[self._second]
        within = one == other
        figures: list[list[float]] = []
        while len(figures) < RESAMPLES:
            drawn = rng.multinomial(count, np.full(count, 1 / count)).astype(float)
            weights = drawn[one] * np.where(within, 1, drawn[other])
            if weights[self.mated].any() and weights[~self.mated].any():
                figures.append(self.curve(weights).figures())
        return np.array(figures)


def with_interval(value: float, resampled: Floats, trials: int) -> Rate:
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    # Resampling a set with no errors finds none; the rule of three still bounds the rate.
    return Rate(value, min(float(low), value), max(float(high), value, min(1, 3 / trials)))
