"""A run as one picture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fpedge.evaluation.plots import plain_text


def draw(
    sections: list[dict[str, Any]], saved: Mapping[tuple[str, str], float], path: Path
) -> None:
    figure = Figure(figsize=(12, 5), layout="constrained")
    stages, scaling = figure.subplots(1, 2)
    sets = [section for section in sections if "images" in section]
    names = list(dict.fromkeys(stage for section in sets for stage in section["ms"]))
    for number, section in enumerate(sets):
        rows = [
            names.index(stage) + 0.8 * (number + 0.5) / len(sets) - 0.4 for stage in section["ms"]
        ]
        median, worst = np.array([(lap["p50"], lap["p99"]) for lap in section["ms"].values()]).T
        label = plain_text(section["set"])
        stages.barh(rows, median, 0.8 / len(sets), xerr=[0 * worst, worst - median], label=label)
        stages.plot([saved.get((section["set"], one), np.nan) for one in section["ms"]], rows, "kx")
    stages.set_yticks(range(len(names)), names)
    stages.invert_yaxis()
    title = "Stages: p50, and on to p99" + " (x: the saved run)" * bool(saved)
    stages.set(xscale="log", xlabel="ms", title=title)

    stores = [section for section in sections if "fingers" in section]
    sizes = [section["fingers"] for section in stores]
    for stage in ("search, owner", "search, stranger", "read the catalogue", "store"):
        medians = [section["ms"].get(stage, {}).get("p50", np.nan) for section in stores]
        (line,) = scaling.loglog(sizes, medians, marker="o", label=stage)
        before = [saved.get((section["set"], stage), np.nan) for section in stores]
        scaling.loglog(sizes, before, "x:", color=line.get_color())
    scaling.set(xlabel="Fingers", ylabel="ms", title="Stores: p50")
    for axes, place in ((stages, "lower right"), (scaling, "upper left")):
        axes.legend(loc=place)
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
