"""A labelled folder of impressions, and the comparison of every pair in it."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.evaluation.rates import Pairs
from fpedge.imaging.files import load_scan
from fpedge.recognition.extractor import Networks
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template, embeddings
from fpedge.workflows.sample import Sample

SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm", ".wsq"}
MOST_IMAGES = 5000  # 12.5 million pairs
FEWEST_PEOPLE = 5  # with fewer, the first part of a name is more likely a prefix

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    evidence: Floats  # a symmetric matrix

    @property
    def templates(self) -> list[Template]:
        return [sample.template for sample in self.samples]

    @cached_property
    def cosines(self) -> Floats:
        vectors = embeddings(self.templates)
        return vectors @ vectors.T

    @cached_property
    def embedding_eer(self) -> float:
        return Pairs(self.cosines, self.dataset.fingers).curve().eer()


def image_files(folder: Path) -> list[Path]:
    """In the order a person would number them, without hidden files or notes."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a folder of fingerprint images.")
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    ]
    if not 0 < len(files) <= MOST_IMAGES:
        raise InputError(f"{folder} holds {len(files)} images. It needs 1 to {MOST_IMAGES}.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def read_dataset(folder: Path) -> Dataset:
    files = image_files(folder)
    labels = [unicodedata.normalize("NFC", path.stem).rpartition("_")[0] for path in files]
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
    def sample(number: int) -> Sample:
        scan = conditions.apply(load_scan(dataset.files[number], dpi), seed=number)
        return Sample.of(scan, networks)

    samples = on_every_core(sample, range(len(dataset.files)), f"{dataset.name}: extracting")
    templates = [sample.template for sample in samples]
    return Trial(dataset, samples, all_pairs(templates, f"{dataset.name}: comparing"))


def all_pairs(templates: Sequence[Template], title: str) -> Floats:
    gallery, count = Gallery(templates), len(templates)
    evidence = np.zeros((count, count), np.float32)

    def fill(row: int) -> None:
        evidence[row, :row] = evidence[:row, row] = gallery.evidence(templates[row], first=row)

    on_every_core(fill, range(count), title)
    return evidence


def on_every_core(
    work: Callable[[Item], Result], items: Sequence[Item], title: str
) -> list[Result]:
    """With a progress bar on standard error."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(tqdm(pool.map(work, items), title, len(items), leave=False))
