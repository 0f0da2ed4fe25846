"""DET, CMC, calibration and error-against-discard plots."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fpedge.arrays import Floats
from fpedge.evaluation.rates import Curve
from fpedge.evaluation.report import DISCARD_SCORE, Report

TICKS = np.array([0.001, 0.01, 0.1, 1, 5, 20, 50])  # per cent


def write_plots(reports: list[Report], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    names = [plain_text(report.name) for report in reports]
    plots: dict[str, Callable[[Axes], None]] = {
        "det": partial(draw_det, curves=[report.curve for report in reports]),
        "cmc": partial(draw_cmc, curves=[report.cumulative_match for report in reports]),
        "calibration": partial(_calibration, reports=reports),
        "discard": partial(_discard, reports=reports),
    }
    paths = [folder / f"{name}.png" for name in plots]
    for path, draw in zip(paths, plots.values(), strict=True):
        figure = Figure(figsize=(6, 5), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.grid(alpha=0.3)
        axes.legend(axes.lines, names)
        figure.savefig(path, dpi=130)
    return paths


def plain_text(name: str) -> str:
    """A dollar sign would start a formula."""
    return name.encode(errors="replace").decode().replace("$", r"\$")


def draw_det(axes: Axes, curves: list[Curve]) -> None:
    for curve in curves:
        # Where FNMR does not change the curve is a straight line, so its ends are enough.
        steps = np.diff(curve.fnmr) > 0
        corners = np.r_[True, steps] | np.r_[steps, True]
        axes.plot(_deviates(curve.fmr[corners]), _deviates(curve.fnmr[corners]))
    places, labels = _deviates(TICKS / 100), [f"{tick:g}" for tick in TICKS]
    axes.set_xticks(places, labels)
    axes.set_yticks(places, labels)
    limits = (places[0] - 0.1, places[-1])
    axes.set(xlim=limits, ylim=limits, xlabel="FMR (%)", ylabel="FNMR (%)")
    axes.set_title("Detection error trade-off (no errors is drawn at 0.001 %)")


def _deviates(rates: Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(rate) for rate in rates.clip(TICKS[0] / 100, 0.999)])


def draw_cmc(axes: Axes, curves: list[Floats]) -> None:
    for found in (curve[:20] for curve in curves):
        axes.plot(np.arange(1, len(found) + 1), 100 * found, marker=".")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Rank", ylabel="Identification rate (%)", title="Cumulative match")


def _discard(axes: Axes, reports: list[Report]) -> None:
    for report in reports:
        axes.plot(100 * report.discard_curve)
    axes.set(xlabel="Images discarded, lowest quality first (%)", title="Error against discard")
    axes.set(ylabel=f"FNMR at score {DISCARD_SCORE} (%)")


def _calibration(axes: Axes, reports: list[Report]) -> None:
    """Each curve ends at its set's last false match: beyond it the score is extrapolated."""
    promised = np.logspace(0, -7, 141)
    for report in reports:
        scores = report.impostor_scores()["all"]  # sorted
        reaching = len(scores) - np.searchsorted(scores, -10 * np.log10(promised))
        axes.loglog(promised[reaching > 0], reaching[reaching > 0] / len(scores))
    axes.fill_between(promised, promised, 3 * promised, color="grey", alpha=0.25, linewidth=0)
    axes.set(xlabel="FMR that the score promises", ylabel="Observed FMR")
    axes.set(xlim=(1e-7, 1), ylim=(1e-7, 1), title="Calibration (grey: 1 to 3 times the promise)")
