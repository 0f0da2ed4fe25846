"""A labelled folder of impressions, and the comparison of every pair in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.evaluation.rates import Pairs
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.files import load_scan
from fpedge.imaging.folders import images_in, label_of
from fpedge.recognition.extractor import Networks
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.scoring import Scorer
from fpedge.recognition.template import Template, embeddings
from fpedge.system.parallel import as_they_come, on_every_core

MOST_IMAGES = 5000  # 12.5 million pairs
FEWEST_PEOPLE = 5  # with fewer, the first part of a name is more likely a prefix


@dataclass(frozen=True)
class Dataset:
    name: str
    files: list[Path]
    fingers: Integers  # which finger each file shows, numbered from 0
    people: Integers | None  # whose it is, where the names say


@dataclass(frozen=True)
class Trial:
    dataset: Dataset
    samples: list[Sample]  # those with no finger score 0 and stay in every count
    evidence: Floats  # of the minutiae alone; a symmetric matrix

    @property
    def templates(self) -> list[Template]:
        return [sample.template for sample in self.samples]

    def scores(self, scorer: Scorer) -> Floats:
        """What `compare` gives for each pair."""
        return all_scores(self.templates, self.evidence, scorer, f"{self.dataset.name}: scoring")

    @property
    def eer(self) -> float:
        return Pairs(self.evidence, self.dataset.fingers).curve().eer()

    @cached_property
    def cosines(self) -> Floats:
        vectors = embeddings(self.templates)
        return vectors @ vectors.T

    @cached_property
    def embedding_eer(self) -> float:
        return Pairs(self.cosines, self.dataset.fingers).curve().eer()


def image_files(folder: Path) -> list[Path]:
    files = images_in(folder)
    if not 0 < len(files) <= MOST_IMAGES:
        raise InputError(f"{folder} holds {len(files)} images. It needs 1 to {MOST_IMAGES}.")
    return files


def read_dataset(folder: Path) -> Dataset:
    files = image_files(folder)
    labels = list(map(label_of, files))
    if "" in labels:
        raise InputError(
            f"{files[labels.index('')]} does not say which finger it shows. "
            "Name each file FINGER_IMPRESSION, such as 101_1.png."
        )
    names, fingers = np.unique(labels, return_inverse=True)
    if not 1 < len(names) < len(files):
        raise InputError(
            f"{folder} has {len(files)} images of {len(names)} finger(s). "
            "Give two or more fingers, and two or more impressions of at least one."
        )
    owners, people = np.unique([label.partition("_")[0] for label in labels], return_inverse=True)
    named = FEWEST_PEOPLE <= len(owners) < len(names)
    return Dataset(folder.resolve().name, files, fingers, people if named else None)


def run_trial(
    dataset: Dataset,
    networks: Networks,
    dpi: float | None = None,
    conditions: Conditions = AS_TAKEN,
) -> Trial:
    samples = samples_of(dataset, networks, dpi, conditions)
    templates = [sample.template for sample in samples]
    return Trial(dataset, samples, all_pairs(templates, f"{dataset.name}: comparing"))


def samples_of(
    dataset: Dataset, networks: Networks, dpi: float | None, conditions: Conditions
) -> list[Sample]:
    def sample(number: int) -> Sample:
        scan = conditions.apply(load_scan(dataset.files[number], dpi), seed=number)
        return Sample.of(scan, networks)

    return on_every_core(sample, range(len(dataset.files)), f"{dataset.name}: extracting")


def all_pairs(templates: Sequence[Template], title: str) -> Floats:
    gallery, count = Gallery(templates), len(templates)
    evidence = np.zeros((count, count), np.float32)
    rows = as_they_come(lambda row: gallery.evidence(templates[row], row), range(count), title)
    for row, found in enumerate(rows):
        evidence[row, :row] = evidence[:row, row] = found
    return evidence


def all_scores(
    templates: Sequence[Template], evidence: Floats, scorer: Scorer, title: str
) -> Floats:
    def row_of(row: int) -> Floats:
        return scorer.scores(templates[row], templates, evidence[row, :row])

    scores = np.zeros(evidence.shape)
    for row, found in enumerate(as_they_come(row_of, range(len(templates)), title)):
        scores[row, :row] = scores[:row, row] = found
    return scores
