"""Serial modules on a real pseudo-terminal, touched with arrays that they are given.

>>> with simulate("r503", images) as module, open_reader(module.port) as reader:  # doctest: +SKIP
...     capture = reader.capture()
"""

from collections.abc import Iterable
from typing import Any

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Pixels
from fpedge_sensors.simulators.ef01 import R307, R503
from fpedge_sensors.simulators.gt import Gt511
from fpedge_sensors.simulators.module import Faults, Module

MODELS: dict[str, type[Module]] = {"r307": R307, "r503": R503, "gt511": Gt511}

__all__ = ["MODELS", "Faults", "Module", "model_named", "simulate"]


def simulate(model: str, touches: Iterable[Pixels | None] = (), **settings: Any) -> Module:
    """A running module. `touches` are 500 dpi prints, and None for each look that finds nobody.

    `settings` are fields of the module, such as `baud=115200`, `timed=True` or `faults=`.
    """
    return model_named(model)(iter(touches), **settings)


def model_named(name: str) -> type[Module]:
    if name not in MODELS:
        raise ReaderError(f"there is no simulator {name!r}. Simulate one of {', '.join(MODELS)}.")
    return MODELS[name]
