"""DET and CMC plots."""

from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fpedge.arrays import Floats
from fpedge.evaluation.report import Report

TICKS = np.array([0.001, 0.01, 0.1, 1, 5, 20, 50])  # per cent


def write_plots(reports: list[Report], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    # A dollar sign would start a formula.
    names = [
        report.name.encode(errors="replace").decode().replace("$", r"\$") for report in reports
    ]
    paths = [folder / "det.png", folder / "cmc.png"]
    for path, draw in zip(paths, (_det, _cmc), strict=True):
        figure = Figure(figsize=(6, 5), layout="constrained")
        axes = figure.subplots()
        draw(axes, reports)
        axes.grid(alpha=0.3)
        axes.legend(axes.lines, names)
        figure.savefig(path, dpi=130)
    return paths


def _det(axes: Axes, reports: list[Report]) -> None:
    for report in reports:
        # Where FNMR does not change the curve is a straight line, so its ends are enough.
        steps = np.diff(report.curve.fnmr) > 0
        corners = np.r_[True, steps] | np.r_[steps, True]
        axes.plot(_deviates(report.curve.fmr[corners]), _deviates(report.curve.fnmr[corners]))
    places, labels = _deviates(TICKS / 100), [f"{tick:g}" for tick in TICKS]
    axes.set_xticks(places, labels)
    axes.set_yticks(places, labels)
    limits = (places[0] - 0.1, places[-1])
    axes.set(xlim=limits, ylim=limits, xlabel="FMR (%)", ylabel="FNMR (%)")
    axes.set_title("Detection error trade-off (no errors is drawn at 0.001 %)")


def _deviates(rates: Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(rate) for rate in rates.clip(TICKS[0] / 100, 0.999)])


def _cmc(axes: Axes, reports: list[Report]) -> None:
    for report in reports:
        found = report.cumulative_match[:20]
        axes.plot(np.arange(1, len(found) + 1), 100 * found, marker=".")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Rank", ylabel="Identification rate (%)", title="Cumulative match")
