"""Tune the networks in use to an owner's sensor, and measure that on fingers kept apart."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.evaluation.dataset import Dataset, run_trial
from fpedge.evaluation.rates import Pairs
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_manifest, current_networks, load_networks
from fpedge.inference.manifest import Manifest, read_manifest
from fpedge.recognition.alignment import Alignment
from fpedge.recognition.extractor import Extraction, extract, in_scan
from fpedge.recognition.layout import SURE_FIT
from fpedge.recognition.minutiae import find_minutiae
from fpedge.recognition.pairing import pair_up
from fpedge.recognition.spacing import local_periods
from fpedge.system.parallel import on_every_core
from fpedge_training import checkpoints, stages
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.descriptor_lesson import CANDIDATES, SeenFinger, View, view_of
from fpedge_training.export import export_run

FEWEST = 6  # fingers with two or more impressions
ONE_IN = 3  # is kept apart
CHECKED_SCORE = 60
UNCHANGED = {"minutiae", "slim_minutiae", "rescorer"}


def adapt(config: Config, dataset: Dataset, run: Path, cluster: Cluster) -> dict[str, Any]:
    base, (taught, apart) = current_manifest(), _split(dataset)
    fingers = [np.flatnonzero(taught.fingers == one) for one in np.unique(taught.fingers)]
    seen = on_every_core(lambda own: _aligned([taught.files[n] for n in own]), fingers, "aligning")
    if len(real := [finger for finger in seen if finger]) < 2:
        raise InputError(f"too few impressions in {dataset.name} match. Check their resolution.")
    start = checkpoints.unbundle(base)
    for name in start.keys() & UNCHANGED:
        checkpoints.save(run, name, start[name])
    stages.tune_descriptor(config, run, cluster, start["descriptor"], real)
    fewer = replace(config.embedding, fingers=config.adapt.fingers)
    stages.train_embedding(replace(config, embedding=fewer), run, cluster)
    # Strangers that it was taught to tell apart would flatter it: the score gets no more lenient.
    models, _ = export_run(config, run, [apart], base)
    before, after = (_figures(apart, manifest) for manifest in (base, read_manifest(models)))
    better = after["eer"] <= before["eer"] and after["margin"] > before["margin"]
    return {
        "models": str(models),
        "fingers_taught": len(real),
        "fingers_apart": len(np.unique(apart.fingers)),
        "before": before,
        "after": after,
        "better": better and after["fnmr"] <= before["fnmr"],
    }


def _split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """By person, where the names say."""
    repeated = (np.bincount(dataset.fingers) > 1)[dataset.fingers]
    if len(np.unique(dataset.fingers[repeated])) < FEWEST:
        raise InputError(f"{dataset.name} needs {FEWEST} or more fingers with several impressions.")
    units = (dataset.fingers if dataset.people is None else dataset.people)[repeated]
    apart = np.unique(units, return_inverse=True)[1] % ONE_IN == 0
    chosen = np.flatnonzero(repeated)
    return _part(dataset, chosen[~apart]), _part(dataset, chosen[apart])


def _part(dataset: Dataset, chosen: Integers) -> Dataset:
    fingers = np.unique(dataset.fingers[chosen], return_inverse=True)[1]
    people = None if dataset.people is None else dataset.people[chosen]
    return Dataset(dataset.name, [dataset.files[n] for n in chosen], fingers, people)


def _aligned(files: list[Path]) -> SeenFinger | None:
    """The minutiae of the most central impression, as each of the others shows them.

    Geometry pairs them, so the pairs include those whose descriptors disagree.
    """
    seen = [extract(load_scan(path), current_networks()) for path in files]
    seen = [one for one in seen if one.template.packed]
    templates = [one.template for one in seen]
    if len(seen) < 2:
        return None
    scores = current_manifest().scorer.among(templates, SURE_FIT)
    centre = int(scores.sum(axis=1).argmax())
    true, views = _in_scan(seen[centre])[0], []
    for number in (centre, *np.flatnonzero(scores[centre] >= SURE_FIT)):
        if pairing := pair_up(templates[centre], templates[number]):
            views.append(_view(seen[number], true, pairing.alignment))
    return SeenFinger(true[:, 0] + 1j * true[:, 1], views) if len(views) > 1 else None


def _in_scan(seen: Extraction) -> tuple[Floats, Floats]:
    """Candidate minutiae, where the scan has them and where the maps do."""
    assert seen.maps
    assert seen.region
    found = find_minutiae(seen.maps, CANDIDATES)
    placed = found.copy()
    placed[:, :2] = in_scan(found[:, :2], seen.region, seen.zoom)
    found[:, 3] = local_periods(seen.maps, found)
    return placed, found


def _view(seen: Extraction, true: Floats, alignment: Alignment) -> View:
    places, turn = alignment.move(true[:, 0] + 1j * true[:, 1])[0], alignment.turn
    expected = np.column_stack([places.real, places.imag, true[:, 2] + np.angle(turn)])
    assert seen.maps
    return view_of(seen.maps, expected, *_in_scan(seen))


def _figures(dataset: Dataset, manifest: Manifest) -> dict[str, float]:
    """The margin needs no calibration, and still moves where a small set has no errors."""
    trial = run_trial(dataset, load_networks(manifest))
    pairs = Pairs(trial.evidence, dataset.fingers)
    owners, strangers = pairs.scores[pairs.mated], pairs.scores[~pairs.mated]
    scored = Pairs(trial.scores(manifest.scorer), dataset.fingers)
    return {
        "eer": scored.curve().eer(),
        "margin": float(np.percentile(owners, 10) / max(np.percentile(strangers, 99), 1e-3)),
        "fnmr": float((scored.scores[scored.mated] < CHECKED_SCORE).mean()),
        "best_stranger": float(scored.scores[~scored.mated].max()),
    }
