"""Lay the impressions of one finger out in one frame, and join their textures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Floats
from fpedge.recognition.alignment import Alignment
from fpedge.recognition.columns import FARTHEST_PLACE
from fpedge.recognition.pairing import pair_up
from fpedge.recognition.template import Template
from fpedge.recognition.texture import Texture

SURE_FIT = 45  # the score from which an impression is placed by another
MOST_ANCHORS = 3  # impressions that place one
STEP = 8.0  # pixels between the cells of a joined texture


@dataclass(frozen=True)
class Placed:
    index: int  # among the impressions
    template: Template
    alignment: Alignment  # into the common frame

    @property
    def poses(self) -> Floats:
        places, headings = self.template.poses
        return np.stack([self.alignment.move(places)[0], headings * self.alignment.turn])


def lay_out(impressions: Sequence[Template], scores: Floats) -> list[Placed]:
    """The best-linked impression, and all that a chain of sure `scores` ties to it."""
    first = int(np.where(scores >= SURE_FIT, np.sqrt(scores), 0).sum(axis=1).argmax())
    poses = impressions[first].poses
    placed = [Placed(first, impressions[first], Alignment(poses, poses, np.ones(poses.shape[1])))]
    waiting = [index for index in range(len(impressions)) if index != first]
    while waiting:
        ties = scores[np.ix_(waiting, [one.index for one in placed])]
        if ties.max() < SURE_FIT:
            break
        row = int(ties.max(axis=1).argmax())
        anchors = [
            placed[n] for n in np.argsort(-ties[row])[:MOST_ANCHORS] if ties[row, n] >= SURE_FIT
        ]
        index = waiting.pop(row)
        if alignment := _onto(impressions[index], anchors):
            placed.append(Placed(index, impressions[index], alignment))
    return placed


def _onto(template: Template, anchors: list[Placed]) -> Alignment | None:
    ours, theirs = [], []
    for anchor in anchors:
        if pairing := pair_up(template, anchor.template):
            ours.append(template.poses[:, pairing.ours])
            theirs.append(anchor.poses[:, pairing.theirs])
    if not ours:
        return None
    return Alignment(
        np.hstack(ours), np.hstack(theirs), np.full(sum(o.shape[1] for o in ours), 0.5)
    )


def joined_texture(placed: Sequence[Placed]) -> Texture | None:
    """None unless every impression has a texture."""
    parts = [(one.template.texture, one.alignment) for one in placed if one.template.texture]
    if len(parts) < len(placed):
        return None
    reached = np.concatenate([a.move(t.places[t.clarity > 0])[0] for t, a in parts])
    corner = complex(reached.real.min(), reached.imag.min())
    across, down = (
        np.arange(0, min(np.ptp(x), FARTHEST_PLACE) + STEP, STEP)
        for x in (reached.real, reached.imag)
    )
    grid = corner + across + 1j * down[:, None]
    total, clearest = np.zeros((*grid.shape, 4), np.float32), np.zeros(grid.shape, np.float32)
    for texture, alignment in parts:
        fields = texture.sample(
            texture.fields, alignment.move_back(grid.ravel()).reshape(grid.shape)
        )
        fields.view(np.complex64)[..., 0] *= alignment.turn**2
        total += fields
        np.maximum(clearest, fields[..., 3], out=clearest)
    return Texture.of(corner, STEP, total * (clearest / (total[..., 3] + 1e-6))[..., None])
