"""The network that weighs two aligned prints' agreement, and so also their disagreement.

Three small perceptrons read the rows of `agreement`'s tables, and a fourth their sums. It runs
in numpy, so that `compare` gives one answer whichever back end made the templates.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fpedge.arrays import Floats, Integers

PARTS = ("minutiae", "cells", "overall", "head")
LAYERS = 3
ROW_WORTH = (0.15, 0.02, 1.0)  # brings each table's sums to about one size
MIDDLE, SPREAD = 0.4, 4.0  # of a feature
GAIN = 3.0


class Rescorer:
    def __init__(self, tables: Mapping[str, Floats | Integers]) -> None:
        """`PART.LAYER.weight` is int8, with a float `.step` and `.bias` for each of its rows."""

        def layer(name: str) -> tuple[Floats, Floats]:
            weight = tables[f"{name}.weight"].T * tables[f"{name}.step"]
            return np.ascontiguousarray(weight, np.float32), tables[f"{name}.bias"]

        self._parts = [[layer(f"{part}.{n}") for n in range(LAYERS)] for part in PARTS]
        self._direct = [layer("direct")]

    def log_odds(self, tables: Sequence[Floats]) -> float:
        """That the prints are of one finger, to within a constant."""
        sums = np.concatenate(
            [
                worth * table[:, 0] @ _run(layers, SPREAD * (table[:, 1:] - MIDDLE))
                for table, layers, worth in zip(tables, self._parts, ROW_WORTH, strict=False)
            ]
        )
        return GAIN * float(_run(self._parts[-1], sums)[0] + _run(self._direct, sums)[0])


def _run(layers: list[tuple[Floats, Floats]], values: Floats) -> Floats:
    for weight, bias in layers[:-1]:
        values = np.maximum(values @ weight + bias, 0)
    weight, bias = layers[-1]
    return values @ weight + bias
