"""Which blocks, which target and which images teach the minutiae network best?"""

from dataclasses import replace
from typing import Any

import numpy as np

from fpedge.arrays import Floats
from fpedge.evaluation.conditions import AS_TAKEN, SMALL_SENSOR
from fpedge.evaluation.dataset import Dataset, run_trial
from fpedge.inference.loading import current_networks
from fpedge.recognition.maps import Network, read_maps
from fpedge.recognition.minutiae import find_minutiae
from fpedge.synthetic import Impression, take_impression
from fpedge_training import checkpoints, stages
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.descriptor_lesson import sightings
from fpedge_training.fingers import from_fingers
from fpedge_training.studies.findings import Findings, per_cent

VARIANTS: dict[str, dict[str, Any]] = {
    "residual blocks, heat map": {},
    "wide residual blocks": {"block": "wide"},
    "dense blocks": {"block": "dense"},
    "bottleneck blocks": {"block": "bottleneck"},
    "dice loss on squares": {"target": "squares"},
    "refined images": {},
}
REFINED = "refined images"
CONFIDENCES = np.linspace(0.02, 0.9, 45)
MOST_FOUND = 300


def study(config: Config, findings: Findings, cluster: Cluster, sets: list[Dataset]) -> None:
    held_out = from_fingers(take_impression, config.seed + 2, config.study.held_out, cluster)
    rows, curves = [], {}
    for name, settings in VARIANTS.items():
        run = findings.folder / "runs" / name.split()[0]
        variant = replace(config, minutiae=replace(config.minutiae, **settings))
        real = [path for one in sets for path in one.files] if name == REFINED else []
        stages.train_minutiae(variant, run, cluster, real)
        network = stages.trained(run, "minutiae", cluster)
        precision, recall = curves[name] = _precision_and_recall(network, held_out)
        f1 = 2 * precision * recall / (precision + recall + 1e-9)
        rows.append(
            {
                "Variant": name,
                "Parameters": stages.parameter_count(stages.restore(run, "minutiae")),
                "Minutes": round(checkpoints.require(run, "minutiae")["seconds"] / 60, 1),
                "Precision, %": per_cent(precision[f1.argmax()], 1),
                "Recall, %": per_cent(recall[f1.argmax()], 1),
                "F1, %": per_cent(f1.max(), 1),
                **_error_rates(network, sets),
            }
        )
        findings.table("Minutiae networks, at an equal budget", rows)
    with findings.plot("precision-recall", size=5) as (axes,):
        for name, (precision, recall) in curves.items():
            axes.plot(recall, precision, label=name)
        axes.set(xlabel="Recall", ylabel="Precision", title="Held-out synthetic fingers")
        axes.legend()


def _precision_and_recall(network: Network, impressions: list[Impression]) -> Floats:
    """For each of CONFIDENCES. Minutiae found outside the print's mask count as false."""
    said, right, due = np.zeros((3, len(CONFIDENCES)))
    for seen in impressions:
        found = find_minutiae(read_maps(seen.image, network), MOST_FOUND)
        truths, finds = sightings(seen.minutiae[seen.visible], found)
        surest = np.zeros(seen.visible.sum())
        np.maximum.at(surest, truths, found[finds, 3])
        said += (found[:, 3:] >= CONFIDENCES).sum(axis=0)
        right += (surest[:, None] >= CONFIDENCES).sum(axis=0)
        due += seen.visible.sum()
    return np.stack([(right / said.clip(1)).clip(max=1), right / due.clip(1)])


def _error_rates(network: Network, sets: list[Dataset]) -> dict[str, float]:
    """With the installed descriptor network, so that only the minutiae network differs."""
    networks = replace(current_networks(), minutiae=network)
    return {
        title: per_cent(np.mean([run_trial(one, networks, None, taken).eer for one in sets]))
        for title, taken in (("EER, %", AS_TAKEN), ("EER of crops, %", SMALL_SENSOR))
    }
