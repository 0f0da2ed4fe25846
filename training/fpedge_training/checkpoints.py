"""A run's folder: one checkpoint for each network, replaced whole."""

import pickle
from pathlib import Path
from typing import Any, TypedDict

import torch

from fpedge.errors import InputError
from fpedge_training.cluster import Cluster


class Checkpoint(TypedDict):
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
