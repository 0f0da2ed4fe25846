"""Pair the most alike descriptors, and weigh the pairs whose geometry agrees.

Each step takes one probe and a batch of templates. `scoring` makes the evidence a score.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.recognition.columns import ABSENT, RANKS, Columns
from fpedge.recognition.contract import DESCRIPTOR_BITS
from fpedge.recognition.hamming import differing_bits
from fpedge.recognition.overlap import shared_minutiae
from fpedge.recognition.template import Template

PAIRS = 16  # the most alike, whose geometry is then checked
CHANCE_LIKENESS = 0.28  # what unrelated descriptors reach; 0 is half the bits equal, 1 is all
SLACK, STRETCH = 4.0, 0.05  # distances in two prints may differ by these pixels plus this share
TURN = 0.27  # and angles by these radians
DOUBT = 0.2  # a pair's weight follows this power of its minutiae's confidences
CROWDING = 0.8  # the evidence falls with this power of the minutiae that could have paired,
IMAGINED = 10  # counting this many more, so that a sliver of overlap proves little
BATCH = 32  # templates at a time, so that the work stays in the processor's cache
DRAWN_SUPPORT = 0.3  # of the best-supported pair's, from which a pair counts as agreeing
ALONE, LEAST_BACKING = 0.1, 0.25  # what a pair is worth unbacked; the fit that joins its seed

_RANK_BITS = 7
_OTHERS = 1 - np.eye(PAIRS, dtype=np.float32)
_DISTANCES = np.arange(1 << (16 - _RANK_BITS), dtype=np.float32)
_WEIGHTS = (1 - 2 * _DISTANCES / DESCRIPTOR_BITS - CHANCE_LIKENESS).clip(0)


class Seed(NamedTuple):
    """Pairs of minutiae that suggest one alignment."""

    ours: Integers
    theirs: Integers
    weights: Floats  # 0 to 1


class Gallery:
    def __init__(self, templates: Sequence[Template | bytes]) -> None:
        """Bytes are a template's packed minutiae."""
        packed = [one if isinstance(one, bytes) else one.packed for one in templates]
        self._batches = [Columns.of(packed[n : n + BATCH]) for n in range(0, len(packed), BATCH)]

    def evidence(self, probe: Template, first: int | None = None) -> Floats:
        """For each template, or the `first` few: 0 or more, and higher for the same finger."""
        batches = self._batches if first is None else self._batches[: first // BATCH + 1]
        found = [_support(probe, batch)[0].sum(axis=1) for batch in batches]
        return np.concatenate([*found, np.zeros(0, np.float32)])[:first]


def evidence_between(a: Template, b: Template) -> float:
    if a.packed > b.packed:  # the method is symmetric; one order makes its rounding so too
        a, b = b, a
    return float(_support(a, b.columns)[0].sum())


def paired_minutiae(a: Template, b: Template) -> list[tuple[int, int]]:
    """The pairs that the evidence rests on, as indices into each template's minutiae."""
    support, in_a, in_b = (values[0] for values in _support(a, b.columns))
    agreeing = support > DRAWN_SUPPORT * support.max()
    return list(zip(in_a[agreeing].tolist(), in_b[agreeing].tolist(), strict=True))


def best_seed(a: Template, b: Template) -> Seed | None:
    """The pair of minutiae that others back most, with those others. None if nothing pairs."""
    each = np.zeros((1, 1), int)
    weights, ours, theirs = _most_alike(a, b.columns, each)
    weights *= (a.columns.confidences[0, ours] * b.columns.confidences[0, theirs]) ** DOUBT
    fit = _agreement(a.columns.poses[:, 0, ours], b.columns.poses[:, 0, theirs])[0]
    weights = weights[0]
    first = (weights * (ALONE + fit @ weights)).argmax()
    if not weights[first]:
        return None
    backing = fit[first]
    backing[first] = 1
    kept = (backing > LEAST_BACKING) & (weights > 0)
    return Seed(ours[0, kept], theirs[0, kept], (backing * (2 * weights).clip(0.15, 1))[kept])


def _support(probe: Template, batch: Columns) -> tuple[Floats, Integers, Integers]:
    """Templates x PAIRS: each pair's part of the evidence, and its minutia on either side."""
    each = np.arange(len(batch.ranks))[:, None]
    weights, ours, theirs = _most_alike(probe, batch, each)
    weights *= (probe.columns.confidences[0, ours] * batch.confidences[each, theirs]) ** DOUBT
    poses = probe.columns.poses[:, 0, ours], batch.poses[:, each, theirs]
    fit = _agreement(*poses)
    # A pair is believed as far as others back it; then it backs others as far as it is believed.
    belief = weights * (fit @ weights[..., None])[..., 0]
    belief /= np.sqrt(np.vecdot(belief, belief) + 1e-12)[:, None]
    support = weights * (fit @ belief[..., None])[..., 0]
    chances = IMAGINED + shared_minutiae(probe.columns, batch, *poses, support)
    return support * (100 / chances[:, None]) ** CROWDING, ours, theirs


def _most_alike(
    probe: Template, batch: Columns, each: Integers
) -> tuple[Floats, Integers, Integers]:
    """The best pairs of minutiae that are each other's nearest in descriptor bits."""
    count = max(len(probe.rows), 1)
    words = probe.columns.words[:, 0, :count]
    # The low bits hold the sum of both ranks: it breaks ties, and tells where a minimum lay.
    keys = differing_bits(words, batch.words) * np.uint16(1 << _RANK_BITS)
    keys += batch.ranks
    keys += RANKS[:count, None, None]
    nearest = keys.min(axis=0)
    ours = nearest % (1 << _RANK_BITS) - RANKS
    # A minimum is many times quicker along the first axis than along a short last one.
    best = cv2.transpose(keys.reshape(-1, len(RANKS))).min(axis=0).reshape(count, -1)
    mutual = best[ours, each] == nearest
    nearest = np.where(mutual, nearest | probe.columns.ranks[0, 0], ABSENT)
    theirs = nearest.argsort(axis=1, kind="stable")[:, :PAIRS]
    return _WEIGHTS[nearest[each, theirs] >> _RANK_BITS], ours[each, theirs], theirs


def _agreement(ours: Floats, theirs: Floats) -> Floats:
    """Templates x PAIRS x PAIRS, 0 to 1: could one move of the skin explain both pairs?"""
    our_lines = ours[0, :, :, None] - ours[0, :, None]
    their_lines = theirs[0, :, :, None] - theirs[0, :, None]
    our_lengths, their_lengths = np.abs(our_lines), np.abs(their_lines)
    stretch = (our_lengths - their_lengths) / (SLACK + STRETCH / 2 * (our_lengths + their_lengths))
    # Each minutia should have turned as far as the line between the two has.
    turned_back = (ours[1] * theirs[1].conj())[:, :, None]
    along = (their_lines * our_lines.conj() * turned_back).real
    cosines = (along + along.transpose(0, 2, 1)) / (our_lengths * their_lengths + 1e-3)
    misfit = stretch * stretch + (2 - cosines) / TURN**2
    return np.exp(-0.5 * np.minimum(misfit, 40)) * _OTHERS  # denormal numbers are slow
