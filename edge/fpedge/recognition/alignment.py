"""Lay one print on another, from pairs of places that show the same skin."""

import numpy as np

from fpedge.arrays import Floats

# What skin does between two touches, as standard deviations.
STRAIN = 0.05  # over the whole print
SLIP, SLIP_REACH = 3.0, 55.0  # pixels that a patch moves on its own, and its size
SCATTER = 2.2  # pixels by which a sure minutia's place varies
HEADING_ARM = 12.0  # a minutia's direction fixes the turn as well as a place this far out would


class Alignment:
    """A turn and a shift, and then a smooth bend: Gaussian-process regression on what is left."""

    def __init__(self, ours: Floats, theirs: Floats, weights: Floats) -> None:
        """Poses are 2 x N: places as x + iy, and directions as unit numbers. Weights are 0 to 1."""
        shares = weights / weights.sum()
        self._from, self._to = shares @ ours[0], shares @ theirs[0]
        self._arms, reach = ours[0] - self._from, theirs[0] - self._to
        turn = shares @ (reach * self._arms.conj() + HEADING_ARM**2 * theirs[1] * ours[1].conj())
        self.turn = turn / abs(turn) if turn else np.complex64(1)
        covariance = self._covariance(self._arms) + np.diag(SCATTER**2 / weights)
        self._precision = np.linalg.inv(covariance)
        bends = reach - self.turn * self._arms
        self._pulls = self._precision @ bends
        self.effort = float(np.vdot(bends, self._pulls).real)  # about 2 a pair, for one finger
        # The logarithm of their size over ours, drawn towards 0 where the pairs lie close.
        swell = (weights * self._arms.conj() * bends / self.turn).real.sum()
        self.growth = float(swell / (weights @ np.abs(self._arms) ** 2 + (SLIP / STRAIN) ** 2))

    def move(self, places: Floats) -> tuple[Floats, Floats]:
        """Where our places lie in their print, and the variance of that."""
        arms = places - self._from
        ties = self._covariance(arms)
        variances = SLIP**2 * 5 + (STRAIN * np.abs(arms)) ** 2
        variances -= np.vecdot(ties @ self._precision, ties)
        return self._to + self.turn * arms + ties @ self._pulls, variances

    def move_back(self, places: Floats) -> Floats:
        """Nearly the inverse of `move`."""
        arms = (places - self._to) / self.turn
        return self._from + arms - self._covariance(arms) @ self._pulls / self.turn

    def left_out(self) -> tuple[Floats, Floats]:
        """For each pair, its miss by an alignment made from the others, and that one's variance."""
        variances = 1 / self._precision.diagonal()
        return np.abs(self._pulls) * variances, variances

    def _covariance(self, arms: Floats) -> Floats:
        apart = np.minimum(np.abs(arms[:, None] - self._arms) / SLIP_REACH, 8)
        strain = (arms[:, None] * self._arms.conj()).real
        return SLIP**2 * (4 + np.exp(-0.5 * apart * apart)) + STRAIN**2 * strain
