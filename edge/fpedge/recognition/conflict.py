"""Do two prints that match in one part plainly differ in another?

A score adds up, so half an owner's print outweighs half a stranger's. This does not add up.
"""

import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.recognition.pairing import Pairing
from fpedge.recognition.template import Template, distances

SURE = 0.6  # the confidence of a minutia that another touch should show too
CLEAR, INSIDE = 0.6, 0.7  # of a cell's clarity, and of its surroundings
NEAR_MINUTIAE = 30.0  # pixels, within which a print that has no texture is taken to show skin
MOST_UNPAIRED, UNPAIRED_SHARE = 3, 0.3
CROSSING = np.cos(2 * 0.4)  # of ridges 0.4 radians apart
MOST_CROSSING, CROSSING_SHARE = 1200, 0.12  # pixels, and a share of the overlap


def conflicts(a: Template, b: Template, pairing: Pairing) -> bool:
    unpaired = _unpaired(a, b, pairing)
    if unpaired > max(MOST_UNPAIRED, UNPAIRED_SHARE * 2 * len(pairing.ours)):
        return True
    crossing, overlap = _crossing(a, b, pairing)
    return crossing > max(MOST_CROSSING, CROSSING_SHARE * overlap)


def shows_skin(view: Template, places: Floats, inside: float = 0.4) -> Flags:
    """Which `places` lie on the print. An `inside` near 1 leaves out its rim."""
    if view.texture:
        return view.texture.sample(view.texture.details, places[None])[0, :, 3] > inside
    return distances(places, view.poses[0]) < NEAR_MINUTIAE


def _unpaired(a: Template, b: Template, pairing: Pairing) -> int:
    """Sure minutiae of either print that have no like on the other's clear skin."""
    count = 0
    for own, other, there, paired in (
        (a, b, pairing.alignment.move(a.poses[0])[0], pairing.ours),
        (b, a, pairing.alignment.move_back(b.poses[0]), pairing.theirs),
    ):
        missed = (own.working_minutiae[:, 3] > SURE) & shows_skin(other, there, INSIDE)
        missed[paired] = False
        count += int(missed.sum())
    return count


def _crossing(a: Template, b: Template, pairing: Pairing) -> tuple[float, float]:
    """The area in which their clear ridges cross, and that in which both are clear."""
    if not (a.texture and b.texture):
        return 0, 0
    moved = pairing.alignment.move(a.texture.places.ravel())[0].reshape(a.texture.shape)
    ours, theirs = a.texture.fields, b.texture.sample(b.texture.fields, moved)
    turned = theirs.view(np.complex64)[..., 0] * ours.view(np.complex64)[..., 0].conj()
    clear = np.abs(turned) > CLEAR**2
    crossing = clear & ((turned / pairing.alignment.turn**2).real < CROSSING * np.abs(turned))
    return crossing.sum() * a.texture.step**2, clear.sum() * a.texture.step**2
