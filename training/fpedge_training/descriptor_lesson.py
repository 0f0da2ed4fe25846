"""Teach the descriptor network to tell one minutia's surroundings from every other's.

It learns from what the trained minutiae network finds, errors included, and each batch sets
fingers against their twins, so that a shared flow alone earns nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.recognition.contract import PATCH
from fpedge.recognition.maps import Maps, Network, read_maps
from fpedge.recognition.minutiae import find_minutiae
from fpedge.recognition.patches import cut_patches
from fpedge.recognition.spacing import local_periods
from fpedge.synthetic import Finger, take_impression
from fpedge_training.minutiae_lesson import any_polarity, any_scale

VIEW = (336, 320)
SCALES = (0.8, 0.97, 1.5)  # finer ridges are enlarged before they get here
SAME_PLACE, SAME_DIRECTION = 9.0, 0.7  # pixels and radians within which a minutia was found
CANDIDATES = 96
MINUTIAE_PER_FINGER = 8
JITTER = (0.9, 0.9, 0.05, 0.15)  # of x, y, direction and period
CUT_SHARES = (0.35, 0.15)  # of patches lose one side, then another, as on a small sensor
TEMPERATURE = 0.06
SHARPNESS = 1.6  # of the tanh that stands in for the sign


@dataclass(frozen=True)
class View:
    ridges: Integers  # int8, to fit many in memory
    found: Floats  # x, y, direction and period at which each true minutia was found, or NaN


@dataclass(frozen=True)
class SeenFinger:
    places: Floats  # of its minutiae on the skin, as x + iy
    views: list[View]


def look_at(rng: np.random.Generator, finger: Finger, network: Network, times: int) -> SeenFinger:
    # Each at a scale of its own, or the network reads size from sharpness, and strangers with
    # coarse ridges look alike.
    views = [_view(rng, finger, network, any_scale(rng, SCALES)) for _ in range(times)]
    return SeenFinger(_places(finger.minutiae), views)


def _view(rng: np.random.Generator, finger: Finger, network: Network, scale: float) -> View:
    seen = take_impression(rng, finger, VIEW, scale=scale, wander=40)
    maps = read_maps(any_polarity(rng, seen.image)[0], network)
    candidates = find_minutiae(maps, CANDIDATES)
    anchors = np.column_stack([candidates[:, :3], local_periods(maps, candidates)])
    return view_of(maps, seen.minutiae, candidates, anchors)


def view_of(maps: Maps, true: Floats, candidates: Floats, anchors: Floats) -> View:
    """`candidates` are in the frame of the `true` minutiae; `anchors` are them in the maps'."""
    truths, finds = sightings(true, candidates)
    found = np.full((len(true), 4), np.nan, np.float32)
    found[truths] = anchors[finds]
    return View(np.rint(maps.ridges.clip(-1, 1) * 127).astype(np.int8), found)


def sightings(true: Floats, found: Floats) -> tuple[Integers, Integers]:
    """Pairs of a true and a found minutia that agree, the closest last."""
    distance = np.abs(_places(true)[:, None] - _places(found))
    aligned = np.cos(true[:, 2:3] - found[:, 2]) > np.cos(SAME_DIRECTION)
    truths, finds = np.nonzero(aligned & (distance < SAME_PLACE))
    order = np.argsort(-distance[truths, finds])
    return truths[order], finds[order]


def _places(minutiae: Floats) -> Floats:
    return minutiae[:, 0] + 1j * minutiae[:, 1]


class DescriptorLesson:
    def __init__(
        self, fingers: list[SeenFinger], batch: int, twins: int, real: Sequence[SeenFinger] = ()
    ) -> None:
        self._real, self._real_count = real, batch // 2
        self._families = [fingers[n : n + twins] for n in range(0, len(fingers), twins)]
        self._size = batch * MINUTIAE_PER_FINGER
        down, across = np.mgrid[:PATCH, :PATCH] - (PATCH - 1) / 2
        self._cuts = np.array(
            [
                np.clip((reach - across * np.cos(angle) - down * np.sin(angle)) / 2, 0, 1)
                for reach in range(3, PATCH // 2, 2)
                for angle in np.arange(32) * np.pi / 16
            ],
            np.float32,
        )[:, None]

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Patches, and for each the index of the other view of its minutia."""
        real = (
            [self._real[n] for n in rng.permutation(len(self._real))[: self._real_count].tolist()]
            if self._real
            else []
        )
        pairs = [_family_pairs(rng, [finger]) for finger in real]
        count = sum(one.shape[1] for one in pairs)
        for family in rng.permutation(len(self._families)):
            pairs.append(_family_pairs(rng, self._families[family]))
            count += pairs[-1].shape[1]
            if count >= self._size:
                break
        if count < 2:
            raise InputError(
                "the minutiae network finds too few minutiae to learn from. "
                "Train it for more steps, in a new folder."
            )
        patches = np.concatenate(pairs, axis=1)[:, : self._size].reshape(-1, 1, PATCH, PATCH)
        for share in CUT_SHARES:
            cut = np.flatnonzero(rng.random(len(patches)) < share)
            patches[cut] *= self._cuts[rng.integers(len(self._cuts), size=len(cut))]
        return patches, np.roll(np.arange(len(patches)), len(patches) // 2)

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        bits = F.normalize(torch.tanh(SHARPNESS * network(inputs)[0].float()))
        with torch.autocast(inputs.device.type, enabled=False):
            likeness = (bits @ bits.T).fill_diagonal_(-1)
        return {"pairing": F.cross_entropy(likeness / TEMPERATURE, answers)}


def _family_pairs(rng: np.random.Generator, twins: list[SeenFinger]) -> Floats:
    """2 x N patches, from about one spot on all the twins."""
    spot = rng.choice(twins[0].places)
    pairs = np.concatenate([_finger_pairs(rng, finger, spot) for finger in twins], axis=1)
    return pairs[..., :: rng.choice([1, -1]), :]  # a mirrored family is a new one


def _finger_pairs(rng: np.random.Generator, finger: SeenFinger, spot: complex) -> Floats:
    views = [finger.views[n] for n in rng.permutation(len(finger.views))[:2]]
    shared = np.flatnonzero(np.isfinite(views[0].found[:, 0] + views[1].found[:, 0]))
    remoteness = np.abs(finger.places[shared] - spot) * rng.uniform(0.3, 1, len(shared))
    chosen = shared[np.argsort(remoteness)[:MINUTIAE_PER_FINGER]]
    return np.stack([_patches(rng, view, chosen) for view in views])


def _patches(rng: np.random.Generator, view: View, chosen: Integers) -> Floats:
    anchors = view.found[chosen] + rng.normal(0, JITTER, (len(chosen), len(JITTER)))
    # A random sign makes light ridges on dark match dark ridges on light.
    ridges = view.ridges * np.float32(rng.choice([1, -1]) / 127)
    return cut_patches(ridges, anchors, anchors[:, 3])
