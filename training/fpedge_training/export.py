"""From a run's checkpoints to a folder of models that the runtime can use."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from fpedge.arrays import Floats
from fpedge.evaluation.dataset import read_dataset, run_trial
from fpedge.inference.manifest import CONTRACT, FILE_NAME, NETWORKS, network_file
from fpedge.inference.onnxruntime_backend import load_network
from fpedge.recognition.contract import PATCH, SIZE_STEP
from fpedge.recognition.extractor import Networks
from fpedge.recognition.maps import Network, network_input, read_maps
from fpedge.recognition.patches import cut_patches
from fpedge.recognition.spacing import local_periods
from fpedge.synthetic import grow_finger, take_impression
from fpedge_training import calibrate, card, checkpoints, quantise
from fpedge_training.config import Config
from fpedge_training.minutiae_lesson import any_polarity, any_scale
from fpedge_training.parity import parity
from fpedge_training.stages import as_callable, restore

FREE_AXES = {
    "minutiae": {
        2: SIZE_STEP * torch.export.Dim("rows"),
        3: SIZE_STEP * torch.export.Dim("columns"),
    },
    "descriptor": {0: torch.export.Dim("minutiae")},
}


def export_run(config: Config, run: Path, folders: list[Path]) -> tuple[Path, dict[str, Any]]:
    """Write RUN/models, to ship, and RUN/fp32. Returns the former and its manifest."""
    datasets = [read_dataset(folder) for folder in folders]
    trained = {name: restore(run, name) for name in NETWORKS}
    files = _write_networks(trained, _examples(config, as_callable(trained["minutiae"])), run)

    generation = _generation(trained)
    forms = {"torch": [as_callable(network) for network in trained.values()]}
    forms |= {form: [load_network(p.read_bytes()) for p in paths] for form, paths in files.items()}
    trials = {
        form: [run_trial(dataset, Networks(generation, *pair)) for dataset in datasets]
        for form, pair in forms.items()
    }
    impostors = {trial.dataset.name: calibrate.impostor_evidence(trial) for trial in trials["int8"]}

    manifest = {
        "generation": generation,
        "sha256": {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in files["int8"]},
        "contract": CONTRACT,
        "training": {name: _history(run, name, trained[name]) for name in NETWORKS},
        "export": {
            **asdict(config.export),
            **{package: version(package) for package in ("torch", "onnx", "onnxruntime")},
        },
        "calibration": {
            "curve": asdict(calibrate.fit(list(impostors.values()))),
            "sets": list(impostors),
            "left_out": calibrate.check_left_out(impostors),
        },
        "parity": {form: parity(trials[form], trials["torch"]) for form in forms},
    }
    models = files["int8"][0].parent
    (models / FILE_NAME).write_text(json.dumps(manifest, indent=2) + "\n")
    (models / "MODEL_CARD.md").write_text(card.model_card(manifest), "utf-8")
    return models, manifest


def _examples(config: Config, minutiae_network: Network) -> dict[str, list[Floats]]:
    """Typical inputs, all synthetic, from which the int8 ranges are set."""
    rng = np.random.default_rng([5, config.seed])
    examples: dict[str, list[Floats]] = {name: [] for name in NETWORKS}
    for number in range(config.export.images):
        seen = take_impression(rng, grow_finger(number), (256, 256), scale=any_scale(rng))
        image, _ = any_polarity(rng, seen.image)
        examples["minutiae"].append(network_input(image))
        places = rng.permutation(seen.minutiae[seen.visible])
        maps = read_maps(image, minutiae_network)
        patches = cut_patches(maps.ridges, places, local_periods(maps, places))
        examples["descriptor"].append(np.resize(patches, (16, 1, PATCH, PATCH)))
    return examples


def _write_networks(
    trained: dict[str, nn.Module], examples: dict[str, list[Floats]], run: Path
) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {"fp32": [], "int8": []}
    for name, network in trained.items():
        for form, folder in (("fp32", run / "fp32"), ("int8", run / "models")):
            folder.mkdir(exist_ok=True)
            files[form].append(folder / network_file(name, form))
        quantise.to_onnx(network, examples[name][0], FREE_AXES[name], files["fp32"][-1])
        quantise.to_int8(files["fp32"][-1], examples[name], files["int8"][-1])
    return files


def _generation(trained: dict[str, nn.Module]) -> str:
    """Named after the weights, so every export of them agrees and no other training can."""
    digest = hashlib.sha256()
    for network in trained.values():
        for tensor in network.state_dict().values():
            digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:16]


def _history(run: Path, name: str, network: nn.Module) -> dict[str, Any]:
    checkpoint = checkpoints.require(run, name)
    return {
        "settings": checkpoint["settings"],
        "steps_done": checkpoint["step"],
        "minutes": round(checkpoint["seconds"] / 60, 1),
        "hardware": checkpoint["hardware"],
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
    }
