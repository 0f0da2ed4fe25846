"""Teach the rescorer to tell owners from the strangers that the minutiae like best.

Its strangers are mined: the best few of millions of generated pairs, twins among them.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.imaging.files import load_scan
from fpedge.recognition.agreement import FEATURES, Agreement, agreement
from fpedge.recognition.extractor import Networks, extract
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template
from fpedge.synthetic import Finger, take_impression
from fpedge.system.parallel import on_every_core
from fpedge_training.minutiae_lesson import any_scale, any_sensor

SIDES = (128, 160, 160, 160, 160, 192, 192, 192, 240)  # of the sensor, in pixels
SCALES = (0.66, 0.95, 1.35)
WANDER = 72  # so that many touches share only a strip
CLEAR_SHARE, COATED_SHARE = 0.3, 0.3
BLOCK = 600  # impressions, all compared with each other
HARDEST, CONSIDERED = 0.003, 0.12  # of the strangers: all of the first are kept, some of the rest
TWINS_KEPT, SURE_KEPT, SURE_EVIDENCE = 0.35, 0.2, 5.0
MISALIGNED = 10.0  # pixels
OWNERS_WEIGHT = 0.1  # a false accept costs more

type Example = tuple[list[Floats], bool]  # the tables, and whether they are of one finger


@dataclass(frozen=True)
class Touch:
    template: Template
    true: Floats  # the places of all the finger's minutiae, as x + iy


def touches_of(
    rng: np.random.Generator, twins: list[Finger], networks: Networks, count: int
) -> list[list[Touch]]:
    """On one sensor and at nearly one scale, as one person's fingers would be."""
    side, usual = int(rng.choice(SIDES)), any_scale(rng, SCALES)
    sensor = any_sensor(rng, COATED_SHARE)

    def touch(finger: Finger, scale: float) -> Touch:
        seen = take_impression(
            rng,
            finger,
            (side, side),
            scale=scale * rng.lognormal(0, 0.02),
            wander=WANDER,
            sensor=sensor,
            steady=rng.random() < CLEAR_SHARE,
        )
        template = extract(load_scan(seen.image), networks).template
        return Touch(template, seen.minutiae @ np.array([1, 1j, 0]))

    scales = (usual * rng.lognormal(0, 0.03, len(twins))).tolist()
    return [[touch(*one) for _ in range(count)] for one in zip(twins, scales, strict=True)]


def mined_examples(fingers: list[list[Touch]], twins: int, seed: int) -> list[Example]:
    """Each `twins` fingers in a row have one flow."""
    numbered = [(n, touch) for n, own in enumerate(fingers) for touch in own]
    numbered = [(n, touch) for n, touch in numbered if touch.template.texture]
    blocks = [numbered[start : start + BLOCK] for start in range(0, len(numbered), BLOCK)]
    mined = on_every_core(partial(_mine, twins=twins, seed=seed), blocks, "mining")
    examples = [example for some in mined for example in some]
    if len({mated for _, mated in examples}) < 2:
        raise InputError("too few generated prints match. Train the other networks for longer.")
    return examples


def _mine(block: list[tuple[int, Touch]], twins: int, seed: int) -> list[Example]:
    owners, touches = np.array([n for n, _ in block]), [touch for _, touch in block]
    gallery = Gallery([touch.template for touch in touches])
    evidence = np.concatenate([gallery.evidence(t.template, n) for n, t in enumerate(touches)])
    first, second = np.tril_indices(len(block), -1)
    mated = owners[first] == owners[second]
    rank = (np.argsort(np.argsort(np.where(mated, 0, -evidence))) + 1) / len(evidence)
    chance = np.minimum(HARDEST / rank, 1) * (rank < CONSIDERED)
    chance[owners[first] // twins == owners[second] // twins] *= TWINS_KEPT
    doubtful = evidence[mated] < SURE_EVIDENCE
    kept = np.where(doubtful, 1, SURE_KEPT)
    chance[mated] = kept
    rng, examples = np.random.default_rng([13, seed, *owners[:1]]), []
    for pair in np.flatnonzero(rng.random(len(chance)) < chance):
        a, b = touches[first[pair]], touches[second[pair]]
        found = agreement(a.template, b.template)
        # An owner who was aligned wrongly is neither kind of example.
        if found and (not mated[pair] or _is_aligned(found, a, b)):
            examples.append(([t.astype(np.float16) for t in found.tables], bool(mated[pair])))
    return examples


def _is_aligned(found: Agreement, a: Touch, b: Touch) -> bool:
    near = np.abs(a.template.poses[0, found.pairing.ours, None] - a.true).argmin(axis=1)
    misses = np.abs(found.pairing.alignment.move(a.true[near])[0] - b.true[near])
    return bool(np.median(misses) < MISALIGNED)


class RescorerLesson:
    def __init__(self, examples: list[Example], batch: int) -> None:
        self._examples, self._batch = examples, batch

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Every table's rows in one array, each after its table's number and its pair's."""
        chosen = [self._examples[n] for n in rng.integers(len(self._examples), size=self._batch)]
        parts = []
        for part, width in enumerate(FEATURES):
            tables = [tables[part] for tables, _ in chosen]
            pairs: Integers = np.repeat(np.arange(self._batch), list(map(len, tables)))
            rows = np.zeros((len(pairs), 2 + max(FEATURES)), np.float32)
            rows[:, 0], rows[:, 1] = part, pairs
            torch.from_numpy(rows)[:, 2 : 2 + width] = torch.from_numpy(np.concatenate(tables))
            parts.append(rows)
        return np.concatenate(parts), np.array([mated for _, mated in chosen], np.float32)

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        weight = answers.new_tensor(OWNERS_WEIGHT)
        with torch.autocast(inputs.device.type, enabled=False):
            log_odds = network(inputs, len(answers))
        return {"judging": F.binary_cross_entropy_with_logits(log_odds, answers, pos_weight=weight)}
