"""What tells skin condition best, and how much of a print does an orientation map keep?"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from imblearn import over_sampling
from sklearn import ensemble, naive_bayes, neighbors, svm, tree
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fpedge.arrays import Floats, Grey, Integers
from fpedge.errors import InputError
from fpedge.evaluation.dataset import Dataset
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.files import ImageSource
from fpedge.proxy import glyphs, hfom
from fpedge.quality.skin import CONDITIONS
from fpedge.system.parallel import on_every_core
from fpedge.system.spreadsheets import Sheet
from fpedge_training import classifier
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.oversampling import balance
from fpedge_training.skin import features_of, generated_prints
from fpedge_training.skin_fit import Oversampler, choose_phases, fit_phases, flatten
from fpedge_training.studies import maps
from fpedge_training.studies.findings import Findings, Row, per_cent

FEWEST = 6  # fingers of each condition
SINGLE: dict[str, Callable[[], Any]] = {
    "Random forest": partial(ensemble.RandomForestClassifier, random_state=0),
    "Gradient boosting": partial(ensemble.GradientBoostingClassifier, random_state=0),
    "Naive Bayes": naive_bayes.GaussianNB,
    "Nearest neighbours": neighbors.KNeighborsClassifier,
    "Decision tree": partial(tree.DecisionTreeClassifier, random_state=0),
    "Linear SVM": partial(svm.LinearSVC, random_state=0),
}
SMOTES: dict[str, Callable[..., Any]] = {
    "SMOTE": partial(over_sampling.SMOTE, k_neighbors=3),
    "SMOTE N": partial(over_sampling.SMOTEN, k_neighbors=3),
    "SVM SMOTE": partial(over_sampling.SVMSMOTE, k_neighbors=3),
    "KMeans SMOTE": partial(over_sampling.KMeansSMOTE, cluster_balance_threshold=0.05),
    "Borderline SMOTE": partial(over_sampling.BorderlineSMOTE, k_neighbors=3),
}
PICTURES: dict[str, Callable[[Grey], Grey]] = {
    "grey images": lambda square: square,
    "binarised images": lambda square: np.where(hfom.binarise(square), 0, 255).astype(np.uint8),
    "orientation maps": lambda square: glyphs.draw(glyphs.orientation_map(hfom.binarise(square))),
}

Method = Callable[[Integers, Integers], Integers]  # from the prints taught and tested, to answers


@dataclass(frozen=True)
class Prints:
    features: Floats
    squares: Grey
    conditions: Integers
    fingers: Integers


def study(
    config: Config, findings: Findings, cluster: Cluster, sets: list[Dataset], labels: Path | None
) -> None:
    sources = {"labelled": _labelled(labels, sets)} if labels else {}
    sources["generated"] = generated_prints(config, _described)
    for name, examples in sources.items():
        rows = [(*seen, condition, finger) for seen, condition, finger in examples if seen]
        prints = Prints(*(np.array([row[part] for row in rows]) for part in range(4)))
        if min(len(set(prints.fingers[prints.conditions == n])) for n in range(3)) < FEWEST:
            raise InputError(f"the {name} prints need {FEWEST} or more fingers of each condition.")
        methods = _tabular(prints, config.study.folds, config.seed)
        table = on_every_core(
            partial(_tested, prints, config.study.folds), list(methods.items()), name
        )
        for shown in PICTURES:
            network = _network(prints, shown, config, findings.folder / "runs" / name, cluster)
            table.append(_tested(prints, config.study.folds, (f"CNN on {shown}", network)))
        findings.table(f"Skin condition of {len(rows)} {name} prints, split by finger", table)
    maps.study(findings, sets, config.study.held_out)


def _described(image: ImageSource) -> tuple[Floats, Grey] | None:
    features = features_of(image)
    return None if features is None else (features, hfom.square(Sample.read(image).patch()))


def _labelled(path: Path, sets: list[Dataset]) -> list[tuple[Any, int, str]]:
    files = {
        f"{one.name}/{file.name}": (file, f"{one.name} {finger}")
        for one in sets
        for file, finger in zip(one.files, one.fingers, strict=True)
    }
    found = []
    needed = {"image", "condition"}
    with path.open("rb") as labels:
        sheet = Sheet(
            labels, str(path), lambda row: needed <= {*map(str.lower, row)}, "image and condition"
        )
    for line, cells in sheet.rows():
        row = dict(zip(map(str.lower, sheet.headings), cells, strict=False))
        if (condition := row.get("condition", "").lower()) not in CONDITIONS:
            raise sheet.mistake(line, f"use one of {', '.join(CONDITIONS)}.")
        if known := files.get(row.get("image", "").replace("\\", "/")):
            found.append((known[0], CONDITIONS.index(condition), known[1]))
    return on_every_core(lambda one: (_described(one[0]), *one[1:]), found, "reading prints")


def _tabular(prints: Prints, folds: int, seed: int) -> dict[str, Method]:
    x, y = prints.features, prints.conditions
    # Once for each fold, which is known by its first tested print, and not for each oversampler.
    taught_in = {tested[0]: taught for taught, tested in _folds(prints, folds)}
    chosen = on_every_core(
        lambda n: choose_phases(x[n], y[n], seed), [*taught_in.values()], "folds"
    )
    phases = dict(zip(taught_in, chosen, strict=True))

    def single(make: Callable[[], Any], taught: Integers, tested: Integers) -> Integers:
        return make_pipeline(StandardScaler(), make()).fit(x[taught], y[taught]).predict(x[tested])

    def layered(oversample: Oversampler, _taught: Integers, tested: Integers) -> Integers:
        model = flatten(*fit_phases(phases[tested[0]], seed, oversample))
        return np.array([CONDITIONS.index(model.classify(one)) for one in x[tested]])

    samplers: dict[str, Oversampler] = {
        "no oversampling": lambda points, labels, _: (points, labels)
    }
    samplers |= {name: partial(_smote, make) for name, make in SMOTES.items()}
    samplers["its own oversampler (shipped)"] = balance
    return {
        "Always the commonest": lambda taught, tested: tested * 0 + np.bincount(y[taught]).argmax(),
        **{name: partial(single, make) for name, make in SINGLE.items()},
        **{f"UC-FLEM, {name}": partial(layered, one) for name, one in samplers.items()},
    }


def _smote(
    make: Callable[..., Any], points: Floats, labels: Integers, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """A phase whose classes are too small for the method is left as it is."""
    scaler = StandardScaler().fit(points)
    with suppress(ValueError, RuntimeError):
        sampler = make(random_state=int(rng.integers(2**31)))
        grown, labels = sampler.fit_resample(scaler.transform(points), labels)
        points = scaler.inverse_transform(grown)
    return points, labels


def _network(prints: Prints, shown: str, config: Config, runs: Path, cluster: Cluster) -> Method:
    halved = (cv2.pyrDown(PICTURES[shown](square)) for square in prints.squares)
    pictures = np.array(list(halved), np.float32) / 127.5 - 1

    def method(taught: Integers, tested: Integers) -> Integers:
        network = classifier.fitted(
            lambda: classifier.classifier(classifier.plain_encoder(), len(CONDITIONS)),
            pictures[taught],
            prints.conditions[taught],
            budget=(-(-config.study.steps // 4), -(-config.study.batch // 2)),
            run=runs / f"{shown} without {tested[0]}",
            cluster=cluster,
        )
        return classifier.answers_of(network, pictures[tested]).argmax(axis=1)

    return method


def _folds(prints: Prints, count: int) -> list[tuple[Integers, Integers]]:
    """The prints that each fold is taught and tested on. They are the same on every call."""
    splitter = StratifiedGroupKFold(max(count, 2), shuffle=True, random_state=0)
    return list(splitter.split(prints.features, prints.conditions, prints.fingers))


def _tested(prints: Prints, folds: int, named: tuple[str, Method]) -> Row:
    (name, method), said = named, np.zeros_like(prints.conditions)
    for taught, tested in _folds(prints, folds):
        said[tested] = method(taught, tested)
    figures = precision_recall_fscore_support(
        prints.conditions, said, average="macro", zero_division=0
    )
    shares = ((said == prints.conditions).mean(), *figures[:3])
    titles = ("Accuracy, %", "Precision, %", "Recall, %", "F1, %")
    return {
        "Method": name,
        **{title: per_cent(share, 1) for title, share in zip(titles, shares, strict=True)},
    }
