"""Train the skin classifier, on generated prints or on a user's labelled folders."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fpedge.arrays import Floats, Grey, Integers
from fpedge.errors import InputError
from fpedge.evaluation.dataset import image_files
from fpedge.imaging.files import ImageSource, load_scan
from fpedge.inference.loading import SKIN_FILE, current_networks
from fpedge.quality.features import skin_features
from fpedge.quality.skin import CONDITIONS
from fpedge.recognition.extractor import extract
from fpedge.synthetic import grow_finger, take_impression
from fpedge.system.parallel import on_every_core
from fpedge_training.config import Config
from fpedge_training.fingers import SEEDS_PER_RUN
from fpedge_training.minutiae_lesson import any_sensor
from fpedge_training.skin_fit import fit_skin, flatten

MOISTURES = (-1.5, 1.25)
DRY_BELOW, WET_ABOVE = -1.0, 0.62
COATED_SHARE = 0.12
VIEW, SCALES = (320, 288), (0.85, 1.25)
FEWEST = 20  # prints of each condition
TESTED = 5  # one finger or file in this many is kept out of training

Example = tuple[Any, int, Any]  # features or None, condition, and the finger or file


def train_skin(config: Config, run: Path, folders: list[Path]) -> tuple[Path, dict[str, Any]]:
    """Write RUN/skin.npz. Returns it, and how it did on the prints kept out."""
    examples = _labelled(folders) if folders else generated_prints(config, features_of)
    found = [example for example in examples if example[0] is not None]
    features, labels, groups = (np.array(part) for part in zip(*found, strict=True))
    counts = np.bincount(labels.astype(int), minlength=len(CONDITIONS))
    if counts.min() < FEWEST:
        raise InputError(
            f"only {counts.min()} {CONDITIONS[counts.argmin()]} prints show a finger. "
            f"Give {FEWEST} or more of each condition."
        )
    tested = groups % TESTED == 0
    model = flatten(*fit_skin(features[~tested], labels[~tested], config.seed))
    run.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(run / SKIN_FILE, allow_pickle=False, **model.tables())
    said = np.array([CONDITIONS.index(model.classify(one)) for one in features[tested]])
    return run / SKIN_FILE, {"prints": len(found), **_agreement(labels[tested], said)}


def _agreement(labels: Integers, said: Integers) -> dict[str, Any]:
    recall = {name: float((said[labels == n] == n).mean()) for n, name in enumerate(CONDITIONS)}
    return {"tested": len(labels), "accuracy": float((labels == said).mean()), "recall": recall}


def generated_prints(config: Config, describe: Callable[[Grey], Any]) -> list[Example]:
    def examples(number: int) -> list[Example]:
        rng = np.random.default_rng([7, config.seed, number])
        finger = grow_finger((config.seed + 1) * SEEDS_PER_RUN + number)
        found = []
        for moisture in rng.uniform(*MOISTURES, config.skin.impressions).tolist():
            scale, sensor = rng.uniform(*SCALES), any_sensor(rng, COATED_SHARE)
            seen = take_impression(
                rng, finger, VIEW, scale=scale, moisture=moisture, sensor=sensor, steady=True
            )
            condition = (moisture >= DRY_BELOW) + (moisture > WET_ABOVE)
            found.append((describe(seen.image), condition, number))
        return found

    fingers = on_every_core(examples, range(config.skin.fingers), "taking impressions")
    return [example for own in fingers for example in own]


def _labelled(folders: list[Path]) -> list[Example]:
    files = [
        (path, condition, number)
        for condition, name in enumerate(CONDITIONS)
        for folder in folders
        for number, path in enumerate(image_files(_subfolder(folder, name)))
    ]
    return on_every_core(lambda one: (features_of(one[0]), *one[1:]), files, "reading prints")


def _subfolder(folder: Path, name: str) -> Path:
    for path in folder.iterdir():
        if path.name.strip().lower() == name:
            return path
    raise InputError(f"{folder} has no folder {name}. Sort prints into {', '.join(CONDITIONS)}.")


def features_of(image: ImageSource) -> Floats | None:
    seen = extract(load_scan(image), current_networks())
    return skin_features(seen.maps) if seen.maps and len(seen.template.rows) else None
