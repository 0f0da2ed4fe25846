"""UC-FLEM's oversampler: new points along the main axis of a medoid's neighbourhood."""

import numpy as np

from fpedge.arrays import Floats, Integers

CANDIDATES = 12  # points whose medoid is taken; the whole class's would never move
MOST_DRIFT = 0.25  # nats between a class and what it was
TRIES = 5  # for each point wanted
SAME = 1e-6  # in deviations


def balance(points: Floats, labels: Integers, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Grow each class towards the largest one's size, as far as the guard allows."""
    mean, spread = points.mean(axis=0), points.std(axis=0) + 1e-12
    scaled = (points - mean) / spread
    originals = [scaled[labels == label] for label in np.unique(labels)]
    divergences = [divergence(own, scaled) for own in originals]
    wanted = max(map(len, originals))
    grown = []
    for number, original in enumerate(originals):
        own = original
        for _ in range(TRIES * (wanted - len(original))):
            point = _new_point(own, rng)
            trial = np.vstack([own, point])
            after = [*divergences[:number], divergence(trial, scaled), *divergences[number + 1 :]]
            if (
                np.argmax(after) == np.argmax(divergences)
                and divergence(trial, original) <= MOST_DRIFT
                and np.abs(own - point).max(axis=1).min() > SAME
            ):
                own = trial
            if len(own) == wanted:
                break
        grown.append(own)
    return np.vstack(grown) * spread + mean, np.repeat(np.unique(labels), list(map(len, grown)))


def _new_point(own: Floats, rng: np.random.Generator) -> Floats:
    some = own[rng.choice(len(own), min(CANDIDATES, len(own) // 2), replace=False)]
    medoid = some[np.linalg.norm(some[:, None] - some, axis=2).sum(axis=1).argmin()]
    nearest = own[np.linalg.norm(own - medoid, axis=1).argsort()[: own.shape[1]]]
    variances, axes = np.linalg.eigh(np.cov(nearest.T))
    return medoid + rng.normal() * np.sqrt(variances[-1]) * axes[:, -1]


def divergence(these: Floats, those: Floats) -> float:
    """Kullback-Leibler, between normal distributions fitted to each feature."""
    ours, theirs = these.var(axis=0) + 1e-9, those.var(axis=0) + 1e-9
    apart = np.square(these.mean(axis=0) - those.mean(axis=0))
    return float(((ours + apart) / theirs - 1 - np.log(ours / theirs)).sum() / 2)
