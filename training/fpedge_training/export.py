"""From a run's checkpoints to a folder of models that the runtime can use."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from fpedge.arrays import Floats
from fpedge.errors import InputError
from fpedge.evaluation.dataset import read_dataset, run_trial
from fpedge.imaging.files import load_scan
from fpedge.inference.manifest import CONTRACT, FILE_NAME, NETWORKS, network_file
from fpedge.inference.onnxruntime_backend import load_network
from fpedge.recognition.contract import SIZE_STEP
from fpedge.recognition.extractor import Networks, extract
from fpedge.recognition.maps import Network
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
    "embedding": {},
}
# The embedding's inputs differ too much in size to share one int8 range until standardised.
INT8_ONLY = {"embedding": ["Gemm", "MatMul"]}


def export_run(config: Config, run: Path, folders: list[Path]) -> tuple[Path, dict[str, Any]]:
    """Write RUN/models, to ship, and RUN/fp32. Returns the former and its manifest."""
    datasets = [read_dataset(folder) for folder in folders]
    trained = {name: restore(run, name) for name in NETWORKS}
    forms = {"torch": [as_callable(network) for network in trained.values()]}
    files = _write_networks(trained, _examples(config, forms["torch"]), run)

    generation = _generation(trained)
    forms |= {form: [load_network(p.read_bytes()) for p in paths] for form, paths in files.items()}
    trials = {
        form: [run_trial(dataset, Networks(generation, *networks)) for dataset in datasets]
        for form, networks in forms.items()
    }
    impostors = {trial.dataset.name: calibrate.impostor_groups(trial) for trial in trials["int8"]}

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
            "curve": asdict(calibrate.fit([g for groups in impostors.values() for g in groups])),
            "sets": list(impostors),
            "left_out": calibrate.check_left_out(impostors),
        },
        "parity": {form: parity(trials[form], trials["torch"]) for form in forms},
    }
    models = files["int8"][0].parent
    (models / FILE_NAME).write_text(json.dumps(manifest, indent=2) + "\n")
    (models / "MODEL_CARD.md").write_text(card.model_card(manifest), "utf-8")
    return models, manifest


def _examples(config: Config, networks: list[Network]) -> dict[str, list[Floats]]:
    """What each network is given for synthetic impressions, from which its int8 ranges are set."""
    examples: dict[str, list[Floats]] = {name: [] for name in NETWORKS}

    def recorded(name: str, network: Network) -> Network:
        def run(inputs: Floats) -> Sequence[Floats]:
            examples[name].append(inputs)
            return network(inputs)

        return run

    rng = np.random.default_rng([5, config.seed])
    recorders = Networks("", *map(recorded, NETWORKS, networks))
    for number in range(config.export.images):
        seen = take_impression(rng, grow_finger(number), (256, 256), scale=any_scale(rng))
        extract(load_scan(any_polarity(rng, seen.image)[0]), recorders)
    if not all(examples.values()):
        raise InputError("the networks found no finger. Train for more steps, in a new folder.")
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
        quantise.to_int8(files["fp32"][-1], examples[name], files["int8"][-1], INT8_ONLY.get(name))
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
