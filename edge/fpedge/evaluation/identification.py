"""Error rates of one-to-many search."""

from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.recognition.calibration import threshold


@dataclass(frozen=True)
class Door:
    """Everyone enrolled with the first half of their impressions; the rest are attempts."""

    threshold: float
    attempts: int
    accepted: int
    wrong_finger: int  # attempts in which another finger passed the threshold


def cumulative_match(scores: Floats, fingers: Integers) -> Floats:
    """The share of probes whose mate is within rank 1, 2, ... of each finger's first impression."""
    gallery = np.unique(fingers, return_index=True)[1]
    probes = np.setdiff1d(np.arange(len(fingers)), gallery)
    searches = scores[np.ix_(probes, gallery)]
    mate = searches[np.arange(len(probes)), fingers[probes]]
    ranks = (searches >= mate[:, None]).sum(axis=1)  # a tie counts against the mate
    return np.bincount(ranks, minlength=len(gallery) + 1)[1:].cumsum() / len(probes)


def door(scores: Floats, fingers: Integers) -> Door:
    same = fingers[:, None] == fingers
    enrolled = np.tril(same, -1).sum(axis=1) < same.sum(axis=1) / 2
    least = threshold(int(enrolled.sum()))
    passed, own = (table[np.ix_(~enrolled, enrolled)] for table in (scores >= least, same))
    right, wrong = (passed & own).any(axis=1), (passed & ~own).any(axis=1)
    return Door(least, len(passed), int((right & ~wrong).sum()), int(wrong.sum()))
