"""Fit the embedding: the directions in which fingers differ most, and impressions least.

This is linear discriminant analysis, which is solved directly. Gradient descent, from this
solution or on each minutia's features, fits generated fingers better and real ones worse.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fpedge.arrays import Floats
from fpedge.errors import InputError
from fpedge.evaluation.conditions import AS_TAKEN, Conditions
from fpedge.imaging.files import load_scan
from fpedge.recognition.contract import EMBEDDING_SIZE, TEXTURE_FEATURES
from fpedge.recognition.extractor import Networks, extract
from fpedge.synthetic import Finger, take_impression
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config
from fpedge_training.descriptor_lesson import SCALES
from fpedge_training.fingers import from_fingers
from fpedge_training.minutiae_lesson import any_polarity, any_scale
from fpedge_training.networks import EmbeddingNet

VIEW = (368, 336)
SHRINKAGE = 0.02  # keeps directions that synthetic fingers never vary in from dominating
LEVELLING = 0.25  # the best directions describe the flow, which look-alikes share
LOCAL_SHARE, FLOW_SHARE, PERIOD_SHARE = 0.82, 0.12, 0.06  # of a cosine
PERIOD = 2  # numbers, at the end of the input


def pooled_fingers(
    config: Config, networks: Networks, cluster: Cluster, conditions: Conditions = AS_TAKEN
) -> list[list[Floats]]:
    """For each finger, the embedding's input from each impression in which it was found."""

    def views(rng: np.random.Generator, finger: Finger) -> list[Floats]:
        scale, found = any_scale(rng, SCALES), []
        for number in range(config.embedding.impressions):
            own = scale * rng.lognormal(0, 0.025)
            image = take_impression(rng, finger, VIEW, scale=own, wander=45).image
            scan = conditions.apply(load_scan(any_polarity(rng, image)[0]), number)
            found.append(extract(scan, networks).pooled)
        return [pooled[0] for pooled in found if pooled is not None]

    # Fingers that the other networks have not seen, as users' will be.
    return cluster.gather(from_fingers(views, config.seed + 1, config.embedding.fingers, cluster))


def fit_embedding(fingers: list[list[Floats]]) -> EmbeddingNet:
    network = EmbeddingNet()
    weight, bias = Discriminants(fingers).embedding()
    network.load_state_dict({"weight": weight, "bias": bias})
    return network


class Discriminants:
    """The directions that tell fingers apart, from which an embedding of any size is cut."""

    def __init__(self, fingers: list[list[Floats]]) -> None:
        fingers = [views for views in fingers if len(views) > 1]
        if len(fingers) < 2:
            raise InputError(
                "the minutiae network finds too few fingers to fit the embedding. "
                "Train it for more steps, in a new folder."
            )
        pooled, counts = torch.from_numpy(np.concatenate(fingers)), list(map(len, fingers))
        mean, spread = pooled.mean(dim=0), pooled.std(dim=0)
        spread += 0.1 * spread.median() + 1e-6
        mean[-PERIOD:], spread[-PERIOD:] = 0, 1  # the period's numbers pass through as they are
        even = (pooled - mean) / spread
        self._mean, self._spread = mean, spread
        self._inputs = even[:, :-TEXTURE_FEATURES], even[:, -TEXTURE_FEATURES:-PERIOD]
        self._directions = [_directions(inputs, counts) for inputs in self._inputs]

    def embedding(
        self, size: int = EMBEDDING_SIZE, branches: str = "both"
    ) -> tuple[Tensor, Tensor]:
        """The weight and bias. The minutiae branch's numbers come first, then the texture's."""
        textured = {"both": size // 8, "texture": size, "minutiae": 0}[branches]
        textured = min(textured, TEXTURE_FEATURES)
        kept = (size - textured) * (branches != "texture"), max(textured - PERIOD, 0)
        parts = []
        for inputs, directions, rows, share in zip(
            self._inputs, self._directions, kept, (LOCAL_SHARE, FLOW_SHARE), strict=True
        ):
            weight = directions[:rows]
            parts.append(weight * share**0.5 / (inputs @ weight.T).norm(dim=1).mean())
        parts.append(PERIOD_SHARE**0.5 * torch.eye(PERIOD)[:textured])
        weight = torch.block_diag(*parts) / self._spread  # type: ignore[no-untyped-call]
        return weight, -weight @ self._mean


def _directions(inputs: Tensor, group_sizes: list[int]) -> Tensor:
    """One direction a row, the most telling first."""
    units = F.normalize(inputs.double())
    within = torch.cat(
        [group - group.mean(dim=0) for group in torch.split(units, group_sizes)]
    ).T.cov()
    within.diagonal().add_(SHRINKAGE * within.diagonal().mean() + 1e-12)
    whiten = torch.linalg.inv(torch.linalg.cholesky(within))
    ratios, directions = torch.linalg.eigh(whiten @ units.T.cov() @ whiten.T)
    return ((directions * ratios.clamp(min=1) ** -LEVELLING).T @ whiten).flip(0).float()
