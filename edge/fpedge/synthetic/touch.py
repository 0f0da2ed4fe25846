"""Press a finger on a flat sensor: pose, elastic distortion and the area of contact."""

import cmath
from dataclasses import dataclass, replace

import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.finger import MARGIN, SHAPE, Finger
from fpedge.synthetic.sampler import Sampler
from fpedge.synthetic.warp import Warp, resample


@dataclass(frozen=True)
class Touch:
    ridges: Floats  # -1..1, also outside the contact
    depth: Floats  # about how many pixels inside the contact's edge; negative outside
    minutiae: Floats  # all of the finger's, in its order, seen or not


def press(sampler: Sampler, finger: Finger, scale: float, wander: float, turn: float) -> Touch:
    rows, columns = sampler.shape
    squeeze_axis = sampler.between(0, np.pi)
    squeeze = np.diag(np.exp([sampler.normal(0.03), sampler.normal(0.06)]))
    linear = _rotation(sampler.between(-turn, turn) - squeeze_axis) @ squeeze
    linear = linear @ _rotation(squeeze_axis) / scale
    aim = np.array(SHAPE[::-1]) / 2 + sampler.rng.uniform(-wander, wander, 2)
    shift = aim - linear @ [columns / 2, rows / 2]
    warp = Warp(linear, _distortion(sampler) + shift.astype(np.float32))
    x, y = warp.sources()
    return Touch(
        ridges=resample(finger.ridges.astype(np.float32), x, y) / 127,
        depth=_contact(sampler, x, y),
        minutiae=warp.minutiae(finger.minutiae),
    )


def with_tip_only(sampler: Sampler, touch: Touch) -> Touch:
    """The tip or the side of a finger touches in a small oval."""
    middle = complex(*sampler.shape[::-1]) / 2 + complex(sampler.normal(25), sampler.normal(25))
    z = (sampler.plane() - middle) * cmath.rect(1, sampler.between(0, np.pi))
    oval = 70 * (1 - np.hypot(z.real / sampler.between(55, 90), z.imag / sampler.between(70, 150)))
    return replace(touch, depth=np.minimum(touch.depth, oval + sampler.blobs(12, 40)))


def _rotation(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _distortion(sampler: Sampler) -> Floats:
    bend, wobble = sampler.between(0, 4), sampler.between(0.1, 0.55)
    dx, dy = (bend * sampler.blobs(70, 110) + wobble * sampler.blobs(9, 18) for _ in "xy")
    if sampler.chance(0.35):
        # The middle sticks to the glass while the rest of the finger slides or twists.
        z = sampler.plane() - sampler.point()
        stuck = np.exp(-((np.abs(z) / sampler.between(80, 160)) ** 2))
        slip = stuck * (
            complex(sampler.normal(13), sampler.normal(13)) + 1j * sampler.normal(0.15) * z
        )
        dx, dy = dx + slip.real, dy + slip.imag
    return np.dstack([dx, dy])


def _contact(sampler: Sampler, x: Floats, y: Floats) -> Floats:
    x, y = x - SHAPE[1] / 2, y - SHAPE[0] / 2
    across = (x - sampler.between(-40, 40)) / sampler.between(90, 185)
    along = (y - sampler.between(-45, 45)) / sampler.between(125, 230)
    oval = 130 * (1 - np.sqrt(across**2 + along**2))
    grown = np.minimum(SHAPE[1] / 2 - np.abs(x), SHAPE[0] / 2 - np.abs(y)) - MARGIN
    return np.minimum(oval, grown - 4) + sampler.between(1, 6) * sampler.blobs(12, 40).clip(max=1)
