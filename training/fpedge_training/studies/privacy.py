"""Can a print tell a person's sex? The paper's experiments, split by person and by finger."""

import copy
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from fpedge.arrays import Floats, Integers
from fpedge.evaluation.dataset import Dataset
from fpedge.system.parallel import on_every_core
from fpedge_training import classifier
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.labelled import read_labelled
from fpedge_training.studies import leakage
from fpedge_training.studies.attackers import CLASSIFIERS, EXTRACTORS, attack, success
from fpedge_training.studies.audit import Audit
from fpedge_training.studies.findings import Findings, per_cent

BEST = "DDC-ResNet"
SHOWN = 6


def study(
    config: Config,
    findings: Findings,
    cluster: Cluster,
    sets: list[Dataset],
    labelled: Path,
    enlarge: float | None,
) -> None:
    prints = read_labelled(labelled, config.study.people, enlarge)
    audit = Audit(prints, config, findings.folder / "runs", cluster)
    counts = {"Prints": len(prints.images), "People": len(set(prints.people))}
    counts |= {
        "Women": len(set(prints.people[prints.female == 1])),
        "Duplicates removed": prints.duplicates,
    }
    findings.table("Data", [counts | {"Enlarged by": round(prints.enlarge, 2)}])

    splits = {
        "person": audit.split(prints.people),
        "finger": audit.split(np.arange(len(prints.people))),
    }
    taught = prints.pictures[splits["person"][0]]
    encoders = {
        block: audit.fitted(block, partial(classifier.autoencoder, block), taught, None)[0]
        for block in classifier.BLOCKS
    }
    features = {name: np.array(list(map(one, prints.pictures))) for name, one in EXTRACTORS.items()}
    for block, encoder in encoders.items():
        pooled = nn.Sequential(encoder, nn.AdaptiveAvgPool2d(2), nn.Flatten())
        features[block] = classifier.answers_of(pooled, prints.pictures)

    rows, networks, answers = [], {}, {}
    for unit, (ours, tested) in splits.items():
        name, said = _grid(audit, findings, features, unit, ours, tested)
        rows.append({"Split by": unit, "Attacker": name, **audit.scored(said, tested)})
        networks[unit] = audit.fitted(
            f"tuned by {unit}",
            lambda: classifier.classifier(copy.deepcopy(encoders[BEST]).train(), 2),
            prints.pictures[ours],
            prints.female[ours],
        )
        answers[unit] = np.diff(classifier.answers_of(networks[unit], prints.pictures[tested]))[
            :, 0
        ]
        rows.append(
            {
                "Split by": unit,
                "Attacker": f"{BEST}, tuned whole",
                **audit.scored(answers[unit], tested),
            }
        )
    findings.table("The best of the 54, and the paper's network tuned from end to end", rows)

    tested = splits["person"][1]
    rows = []
    for finger in np.unique(prints.fingers):
        own = prints.fingers[tested] == finger
        sexes = prints.female[tested[own]]
        if sexes.any() and not sexes.all():
            rows.append(
                {"Finger": str(finger), **audit.scored(answers["person"][own], tested[own])}
            )
    findings.table("Each finger, split by person", rows)
    _plot_attention(findings, networks["person"], prints.pictures[tested], prints.female[tested])
    leakage.study(audit, findings, sets, splits["person"], answers["person"])


def _grid(
    audit: Audit,
    findings: Findings,
    features: dict[str, Floats],
    unit: str,
    taught: Integers,
    tested: Integers,
) -> tuple[str, Floats]:
    """Returns the best pairing, as chosen on the tested prints, and what it said."""
    female, pairings = audit.prints.female, list(product(features, CLASSIFIERS))
    said = on_every_core(
        lambda pair: attack(CLASSIFIERS[pair[1]], features[pair[0]], female, taught, tested),
        pairings,
        f"split by {unit}",
    )
    figures = np.array([success(one, female[tested]) for one in said])
    tables = figures.T.reshape(2, len(features), -1)
    for title, table in zip(("Balanced accuracy", "AUC"), tables, strict=True):
        rows = [
            {
                "Extractor": name,
                **{c: per_cent(share, 1) for c, share in zip(CLASSIFIERS, row, strict=True)},
            }
            for name, row in zip(features, table, strict=True)
        ]
        findings.table(f"{title}, %, split by {unit}", rows)
    with findings.plot(f"grid-by-{unit}", size=5) as (axes,):
        axes.figure.colorbar(axes.imshow(100 * tables[0]), label="Balanced accuracy (%)")
        axes.set_xticks(range(len(CLASSIFIERS)), CLASSIFIERS, rotation=90)
        axes.set_yticks(range(len(features)), features)
    best = int(figures[:, 1].argmax())
    return ", ".join(pairings[best]), said[best]


def _plot_attention(
    findings: Findings, network: nn.Sequential, pictures: Floats, female: Integers
) -> None:
    """Grad-CAM, for each print's true sex. The first column is the mean over all of that sex."""
    maps = torch.from_numpy(classifier.answers_of(network[0], pictures)).requires_grad_()
    margin = network[1](maps).diff()[:, 0] * torch.from_numpy(2 * female - 1)
    (slopes,) = torch.autograd.grad(margin.sum(), maps)
    heat = (maps * slopes.mean((2, 3), keepdim=True)).sum(1).relu().detach().numpy()
    with findings.plot("grad-cam", rows=2, columns=SHOWN, size=1.8) as panels:
        for sex, row in enumerate(panels.reshape(2, -1)):
            own = [(pictures[female == sex].mean(0), heat[female == sex].mean(0))]
            own += zip(pictures[female == sex][::11], heat[female == sex][::11], strict=True)
            for axes, (picture, cells) in zip(row, own, strict=False):
                axes.imshow(picture, cmap="gray")
                axes.imshow(cv2.resize(cells, picture.shape), cmap="inferno", alpha=0.5)
                axes.set(xticks=[], yticks=[])
            row[0].set(title="Mean", ylabel=("Men", "Women")[sex])
