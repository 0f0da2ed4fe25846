"""How much of a finger's pad some impressions show, and where the next should lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fpedge.recognition.layout import Placed, joined_texture
from fpedge.recognition.texture import Texture

PAD = 850  # square ridge periods: 180 square millimetres of an adult's finger
LONGER = 1.2  # than it is wide
MIDDLE = 0.15  # of a touch's width, within which it lies in the middle of the pad

# Some sensors mirror left and right, so sideways moves are told from where the finger last lay.
Move = Literal["up", "down", "aside", "further", "across"]


@dataclass(frozen=True)
class Coverage:
    new: float = 0.0  # the share of the last impression's skin that no other shows
    share: float = 0.0  # of a usual pad, up to 1
    move: Move | None = None  # of the finger from its last place, to show the most new skin


def coverage(placed: Sequence[Placed]) -> Coverage:
    if not (joined := joined_texture(placed)):
        return Coverage()
    pad = PAD * joined.period**2
    last = max(placed, key=lambda one: one.index)
    return Coverage(
        _new_share(last, placed), min(joined.area / pad, 1), _best_move(joined, pad, last)
    )


def _new_share(last: Placed, placed: Sequence[Placed]) -> float:
    """Cell by cell, since a joined texture's area grows by its rim with any shift at all."""
    touch = last.template.texture
    assert touch
    skin = last.alignment.move(touch.places[touch.clarity > 0])[0]
    shown = np.zeros(len(skin), bool)
    for other in placed:
        if other is not last and (texture := other.template.texture):
            shown |= texture.sample(texture.clarity, other.alignment.move_back(skin)[None])[0] > 0
    return float(1 - shown.mean())


def _best_move(joined: Texture, pad: float, last: Placed) -> Move:
    touch = last.template.texture
    assert touch
    skin = last.alignment.move(touch.places[touch.clarity > 0])[0]
    middle, turn = joined.places[joined.clarity > 0].mean(), last.alignment.turn
    width, radius = np.sqrt(touch.area), np.sqrt(pad / np.pi)

    def wanted(direction: complex) -> float:
        """The unseen skin that way in the last frame, the more the nearer to the pad's middle."""
        places = skin + direction * turn * width / 2
        out = (places - middle) / turn / radius
        worth = np.exp(-(LONGER * out.real**2 + out.imag**2 / LONGER))
        return float(worth @ (joined.sample(joined.clarity, places[None])[0] == 0))

    direction = max((-1j, 1j, -1, 1), key=wanted)
    if direction.imag:  # to show skin above the frame, the finger moves down
        return "down" if direction.imag < 0 else "up"
    aside = ((skin.mean() - middle) / turn).real / width
    if abs(aside) < MIDDLE:
        return "aside"
    return "further" if aside * direction.real > 0 else "across"
