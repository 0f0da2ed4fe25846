"""What an optical or a capacitive sensor makes of a mark."""

import cmath
from typing import Literal

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.synthetic.dice import Dice, blur

Sensor = Literal["optical", "capacitive"]


def soil(dice: Dice, mark: Floats, old_ridges: Floats, bare: Floats) -> Floats:
    """Add what earlier touches left. `bare` is 1 where no finger covers the sensor."""
    if dice.chance(0.25) and bare.mean() < 0.7:
        # Only beside a stronger print can residue be told from a faint finger.
        residue = np.clip(old_ridges + 0.7 * dice.blobs(1.5, 3) + 0.6 * dice.blobs(15, 40), 0, 1)
        contrast = dice.between(0, 0.6) * float(mark[bare < 1].std())
        mark = mark + contrast * residue * (0.2 + 0.8 * bare)
    if dice.chance(0.15):  # grease: fine speckle, darker and lighter
        speckle = dice.blobs(1.3, 3) * dice.spots(20, 70, dice.between(-1.5, 0.5))
        mark = mark + dice.log_between(0.02, 0.12) * speckle * np.abs(speckle)
    if dice.chance(0.3):  # dust
        mark = mark + dice.between(0, 0.6) * dice.spots(1.5, 6, dice.between(1, 2.5))
    if dice.chance(0.25):  # a grainy film of sweat
        film = dice.spots(20, 70, dice.between(-1, 0.8)) * bare
        mark = mark + dice.log_between(0.04, 0.5) * film * (1 + 0.5 * dice.blobs(1.5, 5))
    return mark


def sense(dice: Dice, mark: Floats, sensor: Sensor) -> Grey:
    darkness = _optical(dice, mark) if sensor == "optical" else _capacitive(dice, mark)
    darkness += dice.log_between(0.003, 0.1) * dice.blobs(1, 2)
    gain = dice.between(110, 340) if dice.chance(0.8) else dice.log_between(25, 110)
    # A white level above 255 clips the background, and the faintest ridges with it.
    white = dice.between(min(gain, 200) * 0.7 + 50, 255 + 0.15 * gain)
    grey = np.clip(white - gain * darkness, 0, 255).astype(np.uint8)
    if dice.chance(0.08):
        grey = _coarse_pixels(dice, grey)
    if gain > 90 and dice.chance(0.18):  # serial modules send four bits a pixel
        grey = (grey >> 4) * 17
    return grey


def _optical(dice: Dice, mark: Floats) -> Floats:
    darkness = blur(mark, dice.between(0.4, 1.5))
    darkness += dice.between(-0.3, 0.5) * blur(mark, 3)  # sharpening, or light lost in the skin
    return darkness + dice.between(0, 0.1) * dice.blobs(30, 120)  # uneven lighting


def _capacitive(dice: Dice, mark: Floats) -> Floats:
    darkness = np.tanh(dice.between(1, 3) * blur(mark, dice.between(0.3, 1.1)))
    if dice.chance(0.5):  # each row or column has its own amplifier
        lines = (dice.shape[0], 1) if dice.chance(0.5) else (1, dice.shape[1])
        darkness += dice.log_between(0.005, 0.07) * dice.rng.standard_normal(lines, np.float32)
    return darkness


def _coarse_pixels(dice: Dice, grey: Grey) -> Grey:
    """A sensor of under 500 dpi, enlarged."""
    zoom = dice.between(0.5, 0.8)
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)


def bezel(dice: Dice) -> Flags:
    """Where the sensor's frame hides the picture: beyond a line near one side."""
    outward = dice.rng.integers(4) * np.pi / 2 + (dice.normal(0.2) if dice.chance(0.5) else 0)
    reach = (dice.plane() * cmath.rect(1, outward)).real
    return np.asarray(reach > reach.max() - dice.between(2, 50))
