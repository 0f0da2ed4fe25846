"""How large should the embedding be, what does each branch add, and what upsets it?"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from fpedge.arrays import Floats
from fpedge.errors import InputError
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.evaluation.dataset import Dataset
from fpedge.evaluation.identification import cumulative_match
from fpedge.evaluation.plots import draw_cmc, draw_det, plain_text
from fpedge.evaluation.rates import Pairs
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_networks
from fpedge.recognition.contract import EMBEDDING_SIZE, PATCH_FEATURES, TEXTURE_FEATURES
from fpedge.recognition.extractor import extract
from fpedge.system.parallel import on_every_core
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.embedding_fit import Discriminants, pooled_fingers
from fpedge_training.studies.findings import Findings, Row, per_cent

SIZES = (32, 64, 128, 256, 512, 1024, 2048)
BRANCHES = ("minutiae", "texture", "both")
GABOR = Conditions(gabor=True)
MOST_ROTATION, MOST_SHIFT = 90, 120  # degrees and pixels
POOLED = PATCH_FEATURES + TEXTURE_FEATURES

Embed = Callable[[Floats], Floats]


def study(
    config: Config,
    findings: Findings,
    cluster: Cluster,
    sets: list[Dataset],
    capacitive: Sequence[str],
) -> None:
    named = {name.rstrip("/").rpartition("/")[2] for name in capacitive}
    if unknown := named - {one.name for one in sets}:
        raise InputError(f"{min(unknown)} is not one of the folders. Name it among them too.")
    kinds: dict[str, list[int]] = {"optical": [], "capacitive": []}
    for number, one in enumerate(sets):
        kinds["capacitive" if one.name in named else "optical"].append(number)
    sensors = {kind: numbers for kind, numbers in kinds.items() if numbers}

    def rates(embed: Embed, pooled: list[Floats]) -> Row:
        curves = [
            Pairs(cosines(embed(x)), one.fingers).curve()
            for x, one in zip(pooled, sets, strict=True)
        ]
        figures = np.array([(curve.eer(), curve.fnmr_at(1e-3)) for curve in curves])
        return {
            f"{kind.title()} {rate}, %": per_cent(figures[numbers, column].mean())
            for kind, numbers in sensors.items()
            for column, rate in enumerate(("EER", "FNMR at FMR 0.1 %"))
        }

    fitted, real = _fitter(pooled_fingers(config, current_networks(), cluster)), pooled_sets(sets)
    findings.table(
        "Sizes",
        [{"Size": n, "Operations": 2 * n - 1, **rates(fitted(n), real)} for n in SIZES],
    )
    branches = {name: fitted(EMBEDDING_SIZE, name) for name in BRANCHES}
    rows = [
        {"Branch": name, "Size": embed(real[0]).shape[1], **rates(embed, real)}
        for name, embed in branches.items()
    ]
    findings.table("Branches", rows)
    _plot_branches(findings, branches, sets, real)

    enhanced = pooled_sets(sets, GABOR)
    refitted = _fitter(pooled_fingers(config, current_networks(), cluster, GABOR))(EMBEDDING_SIZE)
    trials = {"None": (branches["both"], real), "Gabor": (refitted, enhanced)}
    findings.table("Enhancement", [{"Enhancement": k, **rates(*v)} for k, v in trials.items()])

    turns, shifts = (
        np.linspace(0, most, config.study.grid) for most in (MOST_ROTATION, MOST_SHIFT)
    )
    rows = []
    for shift, turn in product(shifts.tolist(), turns.tolist()):
        moved = pooled_sets(sets, Conditions(rotate=turn, shift=shift))
        rows.append(
            {"Shift": round(shift), "Rotation": round(turn), **rates(branches["both"], moved)}
        )
    findings.table("Rotation and translation", rows)
    with findings.plot("pose", columns=len(sensors)) as panels:
        for axes, kind in zip(panels, sensors, strict=True):
            grid = np.reshape([row[f"{kind.title()} EER, %"] for row in rows], (len(shifts), -1))
            axes.figure.colorbar(axes.pcolormesh(turns, shifts, grid), label="EER (%)")
            axes.set(xlabel="Rotation, up to (degrees)", ylabel="Shift, up to (pixels)", title=kind)


def pooled_sets(sets: list[Dataset], conditions: Conditions = AS_TAKEN) -> list[Floats]:
    """Not a number, where no finger was found."""

    def pooled(one: Dataset, number: int) -> Floats:
        scan = conditions.apply(load_scan(one.files[number]), seed=number)
        found = extract(scan, current_networks()).pooled
        return np.full(POOLED, np.nan, np.float32) if found is None else found[0]

    return [np.array(on_every_core(partial(pooled, s), range(len(s.files)), s.name)) for s in sets]


def cosines(embeddings: Floats) -> Floats:
    """An image with no finger scores lowest."""
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    return np.nan_to_num(units @ units.T, nan=-1)


def _fitter(fingers: list[list[Floats]]) -> Callable[..., Embed]:
    """Gives the embedding of a size, and of the branches that are named."""

    def inputs(pooled: Floats, squares: bool) -> Floats:
        extra = np.square(pooled[..., :PATCH_FEATURES]) if squares else pooled[..., :0]
        return np.concatenate([extra, pooled], axis=-1)

    @cache
    def discriminants(squares: bool) -> Discriminants:
        return Discriminants([[inputs(one, squares) for one in views] for views in fingers])

    def fitted(size: int, branches: str = "both") -> Embed:
        squares = size > POOLED  # a linear map gives no more numbers than it takes
        weight, bias = (part.numpy() for part in discriminants(squares).embedding(size, branches))
        return lambda pooled: inputs(pooled, squares) @ weight.T + bias

    return fitted


def _plot_branches(
    findings: Findings, branches: dict[str, Embed], sets: list[Dataset], real: list[Floats]
) -> None:
    with findings.plot("det-cmc", rows=2, columns=len(sets)) as panels:
        for det, cmc, one, pooled in zip(panels, panels[len(sets) :], sets, real, strict=False):
            scores = [cosines(embed(pooled)) for embed in branches.values()]
            draw_det(det, [Pairs(own, one.fingers).curve() for own in scores])
            draw_cmc(cmc, [cumulative_match(own, one.fingers) for own in scores])
            det.set_title(plain_text(one.name))
            det.legend(det.lines, list(branches))
