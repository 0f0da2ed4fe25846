"""How alike do strangers' prints become on the way to an HFOM?"""

from itertools import combinations

import numpy as np
from skimage.metrics import structural_similarity

from fpedge.arrays import Flags, Floats, Grey
from fpedge.evaluation.dataset import Dataset
from fpedge.evaluation.plots import plain_text
from fpedge.fingerprints.sample import Sample, best_first
from fpedge.proxy import glyphs, hfom
from fpedge.system.parallel import on_every_core
from fpedge_training.studies.findings import Findings, Row

STACK, MOST_COMPARED = 10, 40


def study(findings: Findings, sets: list[Dataset], most: int) -> None:
    counts: list[Row] = []
    likeness: list[Row] = []
    with findings.plot("ssim", rows=2, columns=len(sets)) as panels:
        for column, one in enumerate(sets):
            samples = on_every_core(Sample.read, one.files[: max(most, STACK)], one.name)
            ranked = best_first(sample for sample in samples if not sample.quality.fault)
            squares = [hfom.square(sample.patch()) for sample in ranked[:MOST_COMPARED]]
            if len(squares) < 2:
                continue
            counts.append({"Set": one.name, **_common_pixels(squares[:STACK])})
            ridges = list(map(hfom.binarise, squares))
            drawn = [glyphs.draw(glyphs.orientation_map(own)) == 0 for own in ridges]
            likeness.append({"Set": one.name})
            for axes, title, pictures in zip(
                panels[column :: len(sets)],
                ("Binarised", "Orientation maps"),
                (ridges, drawn),
                strict=True,
            ):
                table = _similarities(pictures)
                likeness[-1][title] = round(float(table[np.triu_indices(len(table), 1)].mean()), 3)
                axes.figure.colorbar(axes.imshow(table, vmin=0, vmax=1), label="SSIM")
                axes.set_title(f"{plain_text(one.name)}: {title.lower()}")
    if counts:
        findings.table(f"Pixels common to the {STACK} best prints, of {glyphs.SIDE**2:,}", counts)
        findings.table("Mean SSIM between prints", likeness)


def _common_pixels(squares: list[Grey]) -> Row:
    ridges = list(map(hfom.binarise, squares))
    upright = hfom.turn_prints(ridges)
    fields = list(map(glyphs.orientation_map, upright))
    steps = {
        "No change": squares,
        "Binarised": ridges,
        "Rotated": upright,
        "Orientation fields": list(map(glyphs.draw, fields)),
        "Blocks turned": list(map(glyphs.draw, hfom.turn_blocks(fields))),
    }
    return {step: int(hfom.common(stack).sum()) for step, stack in steps.items()}


def _similarities(pictures: list[Flags]) -> Floats:
    table, papers = np.eye(len(pictures)), [1 - one.astype(np.float32) for one in pictures]
    for a, b in combinations(range(len(pictures)), 2):
        table[a, b] = table[b, a] = structural_similarity(papers[a], papers[b], data_range=1)
    return table
