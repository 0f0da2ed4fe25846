"""A run's folder: one checkpoint for each network, replaced whole."""

import io
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypedDict, cast

import torch

from fpedge.errors import InputError
from fpedge.inference.manifest import BUNDLE, Manifest
from fpedge_training.cluster import Cluster


class _Origin(TypedDict, total=False):
    matched: bool  # a slim network has been made as sure as its teacher
    real: str  # what it has learned from real prints
    generations: list[str]  # that a descriptor network has been part of, as it is


class Checkpoint(_Origin):
    settings: dict[str, Any]
    step: int
    seconds: float
    hardware: str
    network: dict[str, Any]
    optimiser: dict[str, Any]


def save(run: Path, name: str, checkpoint: Checkpoint) -> None:
    run.mkdir(parents=True, exist_ok=True)
    partial = run / f"{name}.partial"
    torch.save(checkpoint, partial)
    partial.replace(run / f"{name}.pt")


def bundle(run: Path, names: Iterable[str], path: Path) -> None:
    """The weights in half precision, from which another run can start."""
    kept = {name: {**require(run, name), "optimiser": {}} for name in names}
    for checkpoint in kept.values():
        weights = cast(dict[str, torch.Tensor], checkpoint["network"])
        weights |= {key: w.half() for key, w in weights.items() if w.ndim > 1}
    torch.save(kept, path)


def unbundle(manifest: Manifest) -> dict[str, Checkpoint]:
    data = io.BytesIO(manifest.read(BUNDLE))
    kept: dict[str, Checkpoint] = torch.load(data, "cpu", weights_only=True)
    kept["descriptor"]["generations"] = [manifest.generation, *manifest.comparable]
    return kept


def begin(run: Path, manifest: Manifest, names: Iterable[str]) -> None:
    if any(run.glob("*.pt")):
        raise InputError(f"{run} already holds networks. Give a new folder.")
    kept = unbundle(manifest)
    for name in names:
        save(run, name, kept[name])


def find(run: Path, name: str) -> Checkpoint | None:
    path = run / f"{name}.pt"
    if not path.exists():
        return None
    try:
        checkpoint: Checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged. Delete it to train that network again.") from error
    return checkpoint


def resume(run: Path, name: str, settings: dict[str, Any], cluster: Cluster) -> Checkpoint | None:
    saved = cluster.from_leader(find(run, name) if cluster.leads else None)
    if saved and saved["settings"] != settings:
        raise InputError(
            f"the {name} network in {run} was trained with other settings. "
            "Give the same --config, or a new folder."
        )
    return saved


def require(run: Path, name: str) -> Checkpoint:
    checkpoint = find(run, name)
    if checkpoint is None:
        raise InputError(f"{run} has no {name} network. Run `fpedge train {name} {run}` first.")
    return checkpoint
