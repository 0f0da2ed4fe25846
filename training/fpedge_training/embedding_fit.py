"""Fit the embedding: the directions in which fingers differ most, and impressions least.

This is linear discriminant analysis, which is solved directly. It gave half the errors of
gradient descent on the same features.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fpedge.arrays import Floats
from fpedge.errors import InputError
from fpedge.imaging.files import load_scan
from fpedge.recognition.extractor import Networks, extract
from fpedge.synthetic import Finger, take_impression
from fpedge_training.descriptor_lesson import SCALES
from fpedge_training.minutiae_lesson import any_polarity, any_scale
from fpedge_training.networks import EmbeddingNet

VIEW = (368, 336)
SHRINKAGE = 0.02  # keeps directions that synthetic fingers never vary in from dominating
LEVELLING = 0.25  # the best directions describe the flow, which look-alikes share
FLOW_SHARE, PERIOD_SHARE = 0.12, 0.06  # of a cosine


def pooled_views(
    rng: np.random.Generator, finger: Finger, networks: Networks, times: int
) -> list[Floats]:
    """The embedding's input for each of the impressions in which a finger was found."""
    scale = any_scale(rng, SCALES)
    images = (
        take_impression(rng, finger, VIEW, scale=scale * rng.lognormal(0, 0.025), wander=45).image
        for _ in range(times)
    )
    seen = (extract(load_scan(any_polarity(rng, image)[0]), networks) for image in images)
    return [view.pooled[0] for view in seen if view.pooled is not None]


@torch.no_grad()
def fit_embedding(fingers: list[list[Floats]]) -> EmbeddingNet:
    fingers = [views for views in fingers if len(views) > 1]
    if len(fingers) < 2:
        raise InputError(
            "the minutiae network finds too few fingers to fit the embedding. "
            "Train it for more steps, in a new folder."
        )
    pooled, network = torch.from_numpy(np.concatenate(fingers)), EmbeddingNet()
    spread = pooled.std(dim=0)
    network.mean.copy_(pooled.mean(dim=0))
    network.spread.copy_(spread + 0.1 * spread.median() + 1e-6)
    branches = (network.minutiae, 1 - FLOW_SHARE - PERIOD_SHARE), (network.texture, FLOW_SHARE)
    for (layer, share), inputs in zip(branches, network.standardised(pooled), strict=True):
        weight = _discriminants(inputs, list(map(len, fingers)))[: layer.out_features]
        layer.weight.copy_(weight * share**0.5 / (inputs @ weight.T).norm(dim=1).mean())
    # The period's two numbers pass through as they are, in place of the two weakest directions.
    network.texture.weight[:, -2:] = network.texture.weight[-2:] = 0
    network.texture.weight[-2:, -2:] = PERIOD_SHARE**0.5 * torch.eye(2)
    network.mean[-2:], network.spread[-2:] = 0, 1
    return network


def _discriminants(inputs: Tensor, group_sizes: list[int]) -> Tensor:
    """One direction a row, the most telling first."""
    units = F.normalize(inputs.double())
    within = torch.cat(
        [group - group.mean(dim=0) for group in torch.split(units, group_sizes)]
    ).T.cov()
    within.diagonal().add_(SHRINKAGE * within.diagonal().mean() + 1e-12)
    whiten = torch.linalg.inv(torch.linalg.cholesky(within))
    ratios, directions = torch.linalg.eigh(whiten @ units.T.cov() @ whiten.T)
    return ((directions * ratios.clamp(min=1) ** -LEVELLING).T @ whiten).flip(0).float()
