"""Fit UC-FLEM's four ensembles, and flatten them into tables that need no scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from fpedge.arrays import Floats, Integers
from fpedge.quality.skin import CONDITIONS, DEEPEST, LAYERS, PHASES, SkinModel
from fpedge_training.oversampling import balance

TREES = 90  # in each ensemble; a round of boosting has one for each condition
FOLDS = 3
HARD_SHARE = 0.5  # of each condition's prints, which the second phase learns from

type Ensemble = RandomForestClassifier | GradientBoostingClassifier
Oversampler = Callable[[Floats, Integers, np.random.Generator], tuple[Floats, Integers]]


class Phases(NamedTuple):
    """What cross-validation decides. It is most of the work, and no oversampler changes it."""

    prints: list[tuple[Floats, Integers]]  # the features and labels that each phase learns from
    trusted: int  # which of the forest and the boosted trees is right more often


def fit_skin(features: Floats, labels: Integers, seed: int) -> tuple[list[list[Ensemble]], int]:
    """Each phase's forest and boosted trees, and which of those two is right more often."""
    return fit_phases(choose_phases(features, labels, seed), seed, balance)


def choose_phases(features: Floats, labels: Integers, seed: int) -> Phases:
    prints, accuracies = [], []
    for _ in range(PHASES):
        prints.append((features, labels))
        unseen = partial(cross_val_predict, X=features, y=labels, cv=FOLDS, method="predict_proba")
        chances = np.array(list(map(unseen, _layers(len(labels), seed))))
        accuracies.append((chances.argmax(axis=2) == labels).mean(axis=1))
        certainty = chances.mean(axis=0).max(axis=1)
        limits = np.array([np.quantile(certainty[labels == n], HARD_SHARE) for n in range(3)])
        hard = certainty <= limits[labels]
        features, labels = features[hard], labels[hard]
    return Phases(prints, int(np.mean(accuracies, axis=0).argmax()))


def fit_phases(
    phases: Phases, seed: int, oversample: Oversampler
) -> tuple[list[list[Ensemble]], int]:
    rng, fitted = np.random.default_rng([8, seed]), []
    for features, labels in phases.prints:
        balanced = oversample(features, labels, rng)
        fitted.append([layer.fit(*balanced) for layer in _layers(len(labels), seed)])
    return fitted, phases.trusted


def _layers(prints: int, seed: int) -> list[Ensemble]:
    common = {"min_samples_leaf": max(prints // 250, 1), "random_state": seed % 2**32}
    rounds = TREES // len(CONDITIONS)
    return [
        RandomForestClassifier(TREES, max_depth=DEEPEST, **common),
        GradientBoostingClassifier(n_estimators=rounds, learning_rate=0.15, init="zero", **common),
    ]


def flatten(phases: list[list[Ensemble]], trusted: int) -> SkinModel:
    trees = [tree for layers in phases for layer in layers for tree in _trees(layer)]
    roots = np.cumsum([0, *(tree.node_count for tree, _ in trees)])[:-1]
    children = []
    for (tree, _), root in zip(trees, roots, strict=True):
        both = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(both < 0, np.arange(len(both))[:, None], both))
    return SkinModel(
        feature=np.concatenate([tree.feature.clip(0) for tree, _ in trees]).astype(np.uint8),
        threshold=np.concatenate([tree.threshold for tree, _ in trees]).astype(np.float32),
        children=np.concatenate(children).astype(np.uint32),
        votes=np.concatenate([votes for _, votes in trees]).astype(np.float32),
        roots=roots.reshape(PHASES, LAYERS, TREES).astype(np.uint32),
        trusted=np.array(trusted, np.uint8),
    )


def _trees(layer: Ensemble) -> list[tuple[Any, Floats]]:
    """Each tree, and its leaves' votes for each condition."""
    if isinstance(layer, RandomForestClassifier):
        voting = [(one.tree_, one.tree_.value[:, 0]) for one in layer.estimators_]
    else:
        voting = [
            (one.tree_, one.tree_.value[:, 0] * condition)
            for stage in layer.estimators_
            for one, condition in zip(stage, np.eye(len(CONDITIONS)), strict=True)
        ]
    return [(tree, votes * (tree.children_left < 0)[:, None]) for tree, votes in voting]
