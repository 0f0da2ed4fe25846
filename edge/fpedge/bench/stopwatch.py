"""Time named stages."""

import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np


class Stopwatch:
    def __init__(self) -> None:
        self._laps: dict[str, list[float]] = defaultdict(list)

    def timed[**P, T](self, stage: str, work: Callable[P, T], items: int = 1) -> Callable[P, T]:
        """Each call is a lap; with `items`, a lap is its share of the call."""

        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            began = time.perf_counter()
            result = work(*args, **kwargs)
            self._laps[stage].append(1000 * (time.perf_counter() - began) / items)
            return result

        return run

    def reset(self) -> None:
        self._laps.clear()

    def milliseconds(self) -> dict[str, dict[str, float]]:
        return {
            stage: {
                "mean": float(np.mean(laps)),
                **{f"p{share}": float(np.percentile(laps, share)) for share in (50, 95, 99)},
            }
            for stage, laps in self._laps.items()
        }
