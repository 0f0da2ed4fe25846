"""Tabulate how each minutia and each cell of two aligned prints' overlap agrees."""

from typing import NamedTuple

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.alignment import Alignment
from fpedge.recognition.pairing import TURN, Pairing, fit_of, pair_up
from fpedge.recognition.template import Template
from fpedge.recognition.texture import Texture

FEATURES = MINUTIA_FEATURES, CELL_FEATURES, OVERALL_FEATURES = 16, 16, 5
LEAST_SHARED = 0.05  # of two clarities' product, for a cell to be in the overlap


class Agreement(NamedTuple):
    pairing: Pairing
    # Of minutiae, of cells, and one row for the whole. The first column is how much a row counts.
    tables: tuple[Floats, Floats, Floats]


def agreement(a: Template, b: Template) -> Agreement | None:
    """None unless both have a texture, and some minutiae are alike."""
    if not (a.texture and b.texture and (pairing := pair_up(a, b))):
        return None
    alignment = pairing.alignment
    cells, wider = _cells(a.texture, b.texture, alignment)
    strains = np.abs([wider, alignment.growth, wider - alignment.growth])
    overall = [1, *2 * np.sqrt(strains), np.sqrt(alignment.effort / len(pairing.ours)) / 3]
    return Agreement(pairing, (_minutiae(a, b, pairing), cells, np.array([overall], np.float32)))


def _minutiae(a: Template, b: Template, pairing: Pairing) -> Floats:
    """A row for each minutia on the other print's skin, about its likeliest partner there."""
    alignment, paired_a, paired_b, likeness = pairing
    costs, apart, turned, moved, variances = fit_of(a, b, alignment, likeness)
    count = len(a.rows)
    ours = np.concatenate([np.arange(count), costs.argmin(axis=0)])
    theirs = np.concatenate([costs.argmin(axis=1), np.arange(len(b.rows))])
    table = np.zeros((MINUTIA_FEATURES, len(ours)), np.float32)
    sides = (a, b, moved, slice(count)), (b, a, alignment.move_back(b.poses[0]), slice(count, None))
    for (own, other, there, part), partners in zip(sides, (theirs, ours), strict=True):
        assert other.texture
        table[1, part] = own.columns.confidences[0, : len(own.rows)]
        table[2, part] = other.columns.confidences[0, partners[part]]
        table[3:5, part] = own.surroundings
        table[5, part] = other.texture.sample(other.texture.clarity, there[None])[0]
        table[6, part] = other.texture.sample(other.texture.details, there[None])[0, :, 3]
    period = (a.period + b.period) / 2
    misses, spreads = apart[ours, theirs], variances[ours]
    paired = np.concatenate([paired_a, count + paired_b])
    # A pair must not vouch for itself.
    misses[paired], spreads[paired] = np.tile(alignment.left_out(), 2)
    table[7, paired] = 1
    table[8] = likeness[ours, theirs]
    table[9] = np.concatenate([likeness.max(axis=1), likeness.max(axis=0)])
    table[10] = np.exp(-np.minimum(misses / period, 8))
    table[11] = np.exp(-np.minimum(misses * misses / (4 * spreads), 8))
    table[12] = np.sqrt(spreads) / period
    table[13] = np.exp(-np.sqrt(np.abs(turned[ours, theirs])) / TURN)
    table[14] = np.exp(-np.minimum(apart[ours, theirs] / period, 8))
    table[15] = np.concatenate([apart.min(axis=1), apart.min(axis=0)]).clip(max=30) / 30
    table[0] = table[6] > 0.15
    return table.T[table[0] > 0]


def _cells(a: Texture, b: Texture, alignment: Alignment) -> tuple[Floats, float]:
    """A row for each of our cells on their skin; and the logarithm of their period over ours."""
    moved, variances = (one.reshape(a.shape) for one in alignment.move(a.places.ravel()))
    fields, details = b.sample(b.fields, moved), b.sample(b.details, moved)
    shared = a.clarity * fields[..., 3]
    ours, theirs = (one.view(np.complex64)[..., 0] for one in (a.fields, fields))
    turned = theirs * ours.conj() / alignment.turn**2
    products = a.details[..., :2] * details[..., :2]
    squares = np.square(a.details[..., :2]) + np.square(details[..., :2])
    wider = fields[..., 2] * a.clarity - a.fields[..., 2] * fields[..., 3]
    local: Floats = cv2.merge([shared, turned.real, turned.imag, wider, products, squares])
    around: Floats = cv2.GaussianBlur(local, (5, 5), 1.3, borderType=cv2.BORDER_CONSTANT)

    inside = shared > LEAST_SHARED
    local, around = local[inside].T, around[inside].T
    overall = local[:4].sum(axis=1) / (local[0].sum() + 1e-6)
    local[1:] /= local[0]
    around[1:] /= around[0]
    table = np.empty((CELL_FEATURES, local.shape[1]), np.float32)
    table[0] = a.step**2 / (a.period * b.period)
    table[1], table[2] = local[0], around[0]
    table[3], table[4] = np.arctan2(local[2], local[1]), np.arctan2(around[2], around[1])
    table[5] = table[4] - np.arctan2(overall[2], overall[1])
    table[6], table[7] = local[3] - around[3], around[3] - overall[3]
    table[8] = overall[3]
    table[3:9] = np.sqrt(np.abs(table[3:9]))
    table[9:11] = 2 * around[4:6] / (around[6:8] + 1e-3)
    table[11:13] = np.sqrt(np.sqrt(around[6:8]))
    table[13] = np.sqrt(np.abs(a.details[..., 2] + details[..., 2])[inside])
    table[14] = (a.details[..., 3] * details[..., 3])[inside]
    table[15] = np.sqrt(np.abs(variances[inside])) / a.period
    return table.T, float(overall[3])
