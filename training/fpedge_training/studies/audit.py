"""What every attack of the privacy audit shares: the prints, the budget and the scoring."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from torch import nn

from fpedge.arrays import Floats, Integers
from fpedge_training import classifier
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.labelled import Labelled
from fpedge_training.studies.attackers import with_intervals
from fpedge_training.studies.findings import Row

Split = tuple[Integers, Integers]  # the prints that are taught, and those that are tested


@dataclass(frozen=True)
class Audit:
    prints: Labelled
    config: Config
    runs: Path
    cluster: Cluster

    def folds(self, units: Integers, among: Integers, count: int) -> list[Split]:
        """No unit is on both sides."""
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=0)
        parts = splitter.split(among, self.prints.female[among], units[among])
        return [(among[taught], among[tested]) for taught, tested in parts]

    def split(self, units: Integers) -> Split:
        """Four to one."""
        return self.folds(units, np.arange(len(units)), 5)[0]

    def fitted(
        self,
        name: str,
        build: Callable[[], nn.Sequential],
        inputs: Floats,
        labels: Integers | None,
        pictures: bool = True,
    ) -> nn.Sequential:
        own = self.config.study
        network = classifier.fitted(
            build,
            inputs,
            labels,
            budget=(own.steps, own.batch),
            run=self.runs / name,
            cluster=self.cluster,
            pictures=pictures,
        )
        assert isinstance(network, nn.Sequential)
        return network

    def scored(self, said: Floats, tested: Integers) -> Row:
        labels = self.prints.female[tested], self.prints.people[tested]
        return with_intervals(said, *labels, self.config.study.resamples)
