"""Error rates of one-to-many search."""

import numpy as np

from fpedge.arrays import Flags, Floats, Integers


def cumulative_match(scores: Floats, fingers: Integers) -> Floats:
    """The share of probes whose mate is within rank 1, 2, ... of each finger's first impression."""
    gallery = np.unique(fingers, return_index=True)[1]
    probes = np.setdiff1d(np.arange(len(fingers)), gallery)
    searches = scores[np.ix_(probes, gallery)]
    mate = searches[np.arange(len(probes)), fingers[probes]]
    ranks = (searches >= mate[:, None]).sum(axis=1)  # a tie counts against the mate
    return np.bincount(ranks, minlength=len(gallery) + 1)[1:].cumsum() / len(probes)


def shortlisted(cosines: Floats, accepted: Flags, fingers: Integers, share: float) -> float:
    """The part of the `accepted` mated pairs that outrank all but `share` of the strangers."""
    same = fingers[:, None] == fingers
    bars = np.nanquantile(np.where(same, np.nan, cosines), 1 - share, axis=1, keepdims=True)
    wanted = accepted & same
    return float((wanted & (cosines > bars)).sum() / max(wanted.sum(), 1))
