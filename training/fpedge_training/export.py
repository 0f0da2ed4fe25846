"""From a run's checkpoints to a folder of models that the runtime can use."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from fpedge.arrays import Floats
from fpedge.errors import InputError
from fpedge.evaluation.dataset import Dataset, run_trial
from fpedge.imaging.files import load_scan
from fpedge.inference.backends import CPU, CUDA, LITERT
from fpedge.inference.manifest import BUNDLE, CONTRACT, FILE_NAME, RESCORER, Manifest
from fpedge.recognition.contract import SIZE_STEP
from fpedge.recognition.extractor import Networks, extract
from fpedge.recognition.maps import Network
from fpedge.recognition.rescorer import Rescorer
from fpedge.synthetic import grow_finger, take_impression
from fpedge_training import calibrate, card, checkpoints, quantise
from fpedge_training.config import Config
from fpedge_training.minutiae_lesson import any_polarity, any_scale, any_sensor
from fpedge_training.networks import RescorerNet
from fpedge_training.parity import parity
from fpedge_training.stages import as_callable, networks_in, parameter_count, restore
from fpedge_training.tflite import UnsupportedError, to_tflite

EXAMPLE_SIDES = (224, 320)  # for the full minutiae network, and for the slim one
FREE_AXES = {
    "minutiae": {
        2: SIZE_STEP * torch.export.Dim("rows"),
        3: SIZE_STEP * torch.export.Dim("columns"),
    },
    "descriptor": {0: torch.export.Dim("minutiae")},
    "embedding": {},
}


def export_run(
    config: Config, run: Path, datasets: list[Dataset], floor: Manifest | None = None
) -> tuple[Path, dict[str, Any]]:
    """Write RUN/models, to ship, and RUN/fp32. Returns the former and its manifest.

    The score is nowhere more lenient than `floor`'s.
    """
    trained = {name: restore(run, name) for name in networks_in(run)}
    forms = {"torch": {name: as_callable(network) for name, network in trained.items()}}
    if checkpoints.require(run, "minutiae")["settings"]["target"] != "heat":
        raise InputError('only a minutiae network with target = "heat" can be exported.')
    examples = _examples(config, forms["torch"])
    forms |= write_networks(trained, examples, run)
    multiplies = {name: _multiplies(trained[name], examples[name][0]) for name in trained}
    models, rescorer = run / "models", None
    if checkpoints.find(run, "rescorer"):
        trained["rescorer"] = restore(run, "rescorer")
        tables = cast(RescorerNet, trained["rescorer"]).tables()
        np.savez_compressed(models / RESCORER, allow_pickle=False, **tables)
        rescorer = Rescorer(tables)
    checkpoints.bundle(run, trained, models / BUNDLE)

    generation = _generation(trained)
    ready = {form: Networks(generation, **networks) for form, networks in forms.items()}
    trials = {form: [run_trial(one, ready[form]) for one in datasets] for form in forms}
    # The int8 forms round differently, and the score must keep its promise on each.
    int8 = [ready[form] for form in ("int8", "tflite") if form in ready]
    impostors = [one for networks in int8 for one in calibrate.impostors_in(datasets, networks)]
    kin = checkpoints.require(run, "descriptor").get("generations", [])

    manifest = {
        "generation": generation,
        "comparable": [other for other in kin if other != generation],
        "sha256": {
            p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in sorted(models.iterdir())
        },
        "contract": CONTRACT,
        "multiplies": multiplies,
        "training": {name: _history(run, name, network) for name, network in trained.items()},
        "export": {
            **asdict(config.export),
            **{
                package: version(package)
                for package in ("torch", "onnx", "onnxruntime", "ai-edge-litert")
            },
        },
        "calibration": calibrate.calibrate(impostors, [d.name for d in datasets], rescorer, floor),
        "parity": {form: parity(trials[form], trials["torch"]) for form in forms},
    }
    (models / FILE_NAME).write_text(json.dumps(manifest, indent=2) + "\n")
    (models / "MODEL_CARD.md").write_text(card.model_card(manifest), "utf-8")
    return models, manifest


def _examples(config: Config, networks: dict[str, Network]) -> dict[str, list[Floats]]:
    """What each network is given for synthetic impressions, from which its int8 ranges are set."""
    examples: dict[str, list[Floats]] = {name: [] for name in networks}

    def recorded(name: str, network: Network) -> Network:
        def run(inputs: Floats) -> Sequence[Floats]:
            examples[name].append(inputs)
            return network(inputs)

        return run

    rng = np.random.default_rng([5, config.seed])
    recorders = Networks("", **{name: recorded(name, one) for name, one in networks.items()})
    for number in range(config.export.images):
        finger = grow_finger(number)
        for side in EXAMPLE_SIDES:
            scale, sensor = any_scale(rng), any_sensor(rng)
            seen = take_impression(rng, finger, (side, side), scale=scale, sensor=sensor)
            extract(load_scan(any_polarity(rng, seen.image)[0]), recorders)
    if not all(examples.values()):
        raise InputError("the networks found no finger. Train for more steps, in a new folder.")
    return examples


def write_networks(
    trained: dict[str, nn.Module], examples: dict[str, list[Floats]], run: Path
) -> dict[str, dict[str, Network]]:
    """Returns each form that was written, ready to run."""
    models, plain = run / "models", run / "fp32"
    shutil.rmtree(models, ignore_errors=True)
    for folder in (models, plain):
        folder.mkdir(exist_ok=True)
    for name, network in trained.items():
        source, int8 = plain / f"{name}.fp32.onnx", models / f"{name}.{CPU.form}"
        free_axes = FREE_AXES[name.removeprefix("slim_")]
        quantise.to_onnx(network, examples[name][0], free_axes, source)
        quantise.to_fp16(source, models / f"{name}.{CUDA.form}")
        quantise.to_int8(source, examples[name], int8)
        with suppress(UnsupportedError):  # the manifest and the parity table show what is missing
            lite = to_tflite(onnx.load(int8), examples[name][0].shape)
            (models / f"{name}.{LITERT.form}").write_bytes(lite)
    return {
        form: {name: backend.load(path.read_bytes()) for name, path in paths.items()}
        for form, backend, folder, ending in (
            ("fp32", CPU, plain, "fp32.onnx"),
            ("fp16", CPU, models, CUDA.form),
            ("int8", CPU, models, CPU.form),
            ("tflite", LITERT, models, LITERT.form),
        )
        if all(map(Path.exists, (paths := {n: folder / f"{n}.{ending}" for n in trained}).values()))
    }


def _multiplies(network: nn.Module, example: Floats) -> float:
    with FlopCounterMode(display=False) as counter:
        network(torch.from_numpy(example))
    return round(counter.get_total_flops() / 2 / example.size, 1)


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
        "real_prints": checkpoint.get("real") or None,
        "parameters": parameter_count(network),
    }
