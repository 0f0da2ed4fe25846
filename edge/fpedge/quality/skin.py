"""UC-FLEM's vote on dry, standard or wet skin: two phases, each a forest and a boosted ensemble."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.quality.features import FEATURES

Condition = Literal["dry", "standard", "wet"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
PHASES, LAYERS = 2, 2
DEEPEST = 7  # splits from a root to a leaf


@dataclass(frozen=True)
class SkinModel:
    """Every tree's nodes in one table, so that all trees take each step together."""

    feature: Integers
    threshold: Floats
    children: Integers  # nodes x 2: at most the threshold, and above. A leaf is its own child
    votes: Floats  # nodes x conditions
    roots: Integers  # phases x layers x trees
    trusted: Integers  # the layer that has the last word

    def __post_init__(self) -> None:
        nodes = len(self.feature)
        shapes = self.threshold.shape, self.children.shape, self.votes.shape, self.roots.shape[:-1]
        if shapes != ((nodes,), (nodes, 2), (nodes, len(CONDITIONS)), (PHASES, LAYERS)):
            raise ValueError("its tables do not fit together")
        indices = self.feature, self.children, self.roots, self.trusted
        for table, limit in zip(indices, (len(FEATURES), nodes, nodes, LAYERS), strict=True):
            if table.dtype.kind != "u" or table.max() >= limit:
                raise ValueError("an index is out of range")

    def tables(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def classify(self, features: Floats) -> Condition:
        for roots in self.roots:
            opinions = self._opinions(roots, features)
            if opinions[0] == opinions[1]:
                break
        return CONDITIONS[opinions[self.trusted]]

    def _opinions(self, nodes: Integers, features: Floats) -> Integers:
        for _ in range(DEEPEST):
            above = features[self.feature[nodes]] > self.threshold[nodes]
            nodes = self.children[nodes, above.view(np.uint8)]
        return self.votes[nodes].sum(axis=1).argmax(axis=1)
