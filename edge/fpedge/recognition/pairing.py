"""Align two prints, and pair all their minutiae by place, direction and descriptor."""

from typing import NamedTuple

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.recognition.alignment import SCATTER, Alignment
from fpedge.recognition.contract import DESCRIPTOR_BITS
from fpedge.recognition.hamming import differing_bits
from fpedge.recognition.matcher import best_seed
from fpedge.recognition.template import Template

TURN = 0.25  # radians by which a minutia's direction varies
LIKENESS_WORTH = 8.0  # against the misfit of place and direction
WORST_COST = 3.0  # of two minutiae that are taken to be one


class Pairing(NamedTuple):
    alignment: Alignment  # of our print on theirs
    ours: Integers
    theirs: Integers
    likeness: Floats  # of all our descriptors to all theirs: 0 by chance, 1 if equal


class Fit(NamedTuple):
    """Of each of our minutiae to each of theirs, under one alignment."""

    costs: Floats
    apart: Floats  # pixels
    turned: Floats  # 1 less the cosine
    moved: Floats  # our places in their print,
    variances: Floats  # and how far those may be out


def pair_up(a: Template, b: Template) -> Pairing | None:
    """None if no minutiae are alike. Any two prints are aligned somehow: this does not judge."""
    if not (seed := best_seed(a, b)):
        return None
    words = a.columns.words[:, 0, : len(a.rows)], b.columns.words[:, :, : len(b.rows)]
    likeness = 1 - differing_bits(*words)[:, 0] * np.float32(2 / DESCRIPTOR_BITS)
    alignment = Alignment(a.poses[:, seed.ours], b.poses[:, seed.theirs], seed.weights)
    ours, theirs = _mutual(fit_of(a, b, alignment, likeness).costs)
    if not len(ours):
        ours, theirs = seed.ours, seed.theirs
    weights = (likeness[ours, theirs] * 1.5).clip(0.15, 1)
    alignment = Alignment(a.poses[:, ours], b.poses[:, theirs], weights)
    return Pairing(alignment, ours, theirs, likeness)


def fit_of(a: Template, b: Template, alignment: Alignment, likeness: Floats) -> Fit:
    moved, variances = alignment.move(a.poses[0])
    variances += SCATTER**2
    apart = np.abs(moved[:, None] - b.poses[0])
    turned = 1 - ((a.poses[1] * alignment.turn)[:, None] * b.poses[1].conj()).real
    costs = apart * apart / (2 * variances[:, None]) + turned / TURN**2 - LIKENESS_WORTH * likeness
    return Fit(costs, apart, turned, moved, variances)


def _mutual(costs: Floats) -> tuple[Integers, Integers]:
    nearest, each = costs.argmin(axis=1), np.arange(len(costs))
    mutual = costs.argmin(axis=0)[nearest] == each
    fitting = costs[each, nearest] < WORST_COST
    ours = each[mutual & fitting]
    return ours, nearest[ours]
