"""What each kind of sensor makes of a mark."""

import cmath
from typing import Literal

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.synthetic.dice import Dice, blur

Sensor = Literal["optical", "capacitive", "coated"]  # the last is a small, capacitive module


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
    darkness = {"optical": _optical, "capacitive": _capacitive, "coated": _coated}[sensor](
        dice, mark
    )
    darkness += dice.log_between(0.003, 0.03 if sensor == "coated" else 0.1) * dice.blobs(1, 2)
    if sensor == "coated":  # a module sets its own gain
        gain = dice.between(170, 280)
    else:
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


def through_coating(dice: Dice, mark: Floats, ridges: Floats, depth: Floats) -> Floats:
    """Under a hard coating the valleys count too: the whole contact is dark, with a sharp rim."""
    contact = np.clip((depth - 3 + dice.between(0.5, 3) * ridges) / dice.log_between(2.5, 10), 0, 1)
    relief = blur(mark, dice.between(0.6, 1.3))
    if dice.chance(0.35):  # sweat fills the valleys
        sweat = dice.between(0.3, 0.8) * dice.spots(25, 80, dice.between(-0.8, 0.8))
        relief += sweat * (0.8 - relief)
    base = dice.between(0.2, 0.65)
    return contact * (base * (1 + 0.08 * dice.blobs(30, 90)) + (1 - base) * relief)


def _coated(dice: Dice, mark: Floats) -> Floats:
    """Its noise is in the gain of each row and column, so it shows only under the finger."""
    gain = np.ones(dice.shape, np.float32)
    for lines in ((dice.shape[0], 1), (1, dice.shape[1])):
        order = np.arange(max(lines), dtype=np.float32).reshape(lines)
        gain += dice.log_between(0.003, 0.05) * dice.rng.standard_normal(lines, np.float32)
        if dice.chance(0.3):  # a charger's hum
            gain += dice.between(0, 0.06) * np.sin(order * dice.between(1.3, 3))
        if dice.chance(0.08):  # a bank of lines with a converter of its own
            band = np.abs(order - dice.between(0, max(lines))) < dice.between(3, 20)
            gain -= dice.between(-0.2, 0.45) * band
    return mark * gain * dice.between(0.6, 1)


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
