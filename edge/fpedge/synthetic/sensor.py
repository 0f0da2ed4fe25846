"""What each kind of sensor makes of a mark."""

import cmath
from typing import Literal

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.synthetic.sampler import Sampler, blur

Sensor = Literal["optical", "capacitive", "coated"]  # the last is a small, capacitive module


def soil(sampler: Sampler, mark: Floats, old_ridges: Floats, bare: Floats) -> Floats:
    """Add what earlier touches left. `bare` is 1 where no finger covers the sensor."""
    if sampler.chance(0.25) and bare.mean() < 0.7:
        # Only beside a stronger print can residue be told from a faint finger.
        residue = np.clip(
            old_ridges + 0.7 * sampler.blobs(1.5, 3) + 0.6 * sampler.blobs(15, 40), 0, 1
        )
        contrast = sampler.between(0, 0.6) * float(mark[bare < 1].std())
        mark = mark + contrast * residue * (0.2 + 0.8 * bare)
    if sampler.chance(0.15):  # grease: fine speckle, darker and lighter
        speckle = sampler.blobs(1.3, 3) * sampler.spots(20, 70, sampler.between(-1.5, 0.5))
        mark = mark + sampler.log_between(0.02, 0.12) * speckle * np.abs(speckle)
    if sampler.chance(0.3):  # dust
        mark = mark + sampler.between(0, 0.6) * sampler.spots(1.5, 6, sampler.between(1, 2.5))
    if sampler.chance(0.25):  # a grainy film of sweat
        film = sampler.spots(20, 70, sampler.between(-1, 0.8)) * bare
        mark = mark + sampler.log_between(0.04, 0.5) * film * (1 + 0.5 * sampler.blobs(1.5, 5))
    return mark


def sense(sampler: Sampler, mark: Floats, sensor: Sensor) -> Grey:
    darkness = {"optical": _optical, "capacitive": _capacitive, "coated": _coated}[sensor](
        sampler, mark
    )
    darkness += sampler.log_between(0.003, 0.03 if sensor == "coated" else 0.1) * sampler.blobs(
        1, 2
    )
    if sensor == "coated":  # a module sets its own gain
        gain = sampler.between(170, 280)
    else:
        gain = sampler.between(110, 340) if sampler.chance(0.8) else sampler.log_between(25, 110)
    # A white level above 255 clips the background, and the faintest ridges with it.
    white = sampler.between(min(gain, 200) * 0.7 + 50, 255 + 0.15 * gain)
    grey = np.clip(white - gain * darkness, 0, 255).astype(np.uint8)
    if sampler.chance(0.08):
        grey = _coarse_pixels(sampler, grey)
    if gain > 90 and sampler.chance(0.18):  # serial modules send four bits a pixel
        grey = (grey >> 4) * 17
    return grey


def _optical(sampler: Sampler, mark: Floats) -> Floats:
    darkness = blur(mark, sampler.between(0.4, 1.5))
    darkness += sampler.between(-0.3, 0.5) * blur(mark, 3)  # sharpening, or light lost in the skin
    return darkness + sampler.between(0, 0.1) * sampler.blobs(30, 120)  # uneven lighting


def _capacitive(sampler: Sampler, mark: Floats) -> Floats:
    darkness = np.tanh(sampler.between(1, 3) * blur(mark, sampler.between(0.3, 1.1)))
    if sampler.chance(0.5):  # each row or column has its own amplifier
        lines = (sampler.shape[0], 1) if sampler.chance(0.5) else (1, sampler.shape[1])
        darkness += sampler.log_between(0.005, 0.07) * sampler.rng.standard_normal(
            lines, np.float32
        )
    return darkness


def through_coating(sampler: Sampler, mark: Floats, ridges: Floats, depth: Floats) -> Floats:
    """Under a hard coating the valleys count too: the whole contact is dark, with a sharp rim."""
    contact = np.clip(
        (depth - 3 + sampler.between(0.5, 3) * ridges) / sampler.log_between(2.5, 10), 0, 1
    )
    relief = blur(mark, sampler.between(0.6, 1.3))
    if sampler.chance(0.35):  # sweat fills the valleys
        sweat = sampler.between(0.3, 0.8) * sampler.spots(25, 80, sampler.between(-0.8, 0.8))
        relief += sweat * (0.8 - relief)
    base = sampler.between(0.2, 0.65)
    return contact * (base * (1 + 0.08 * sampler.blobs(30, 90)) + (1 - base) * relief)


def _coated(sampler: Sampler, mark: Floats) -> Floats:
    """Its noise is in the gain of each row and column, so it shows only under the finger."""
    gain = np.ones(sampler.shape, np.float32)
    for lines in ((sampler.shape[0], 1), (1, sampler.shape[1])):
        order = np.arange(max(lines), dtype=np.float32).reshape(lines)
        gain += sampler.log_between(0.003, 0.05) * sampler.rng.standard_normal(lines, np.float32)
        if sampler.chance(0.3):  # a charger's hum
            gain += sampler.between(0, 0.06) * np.sin(order * sampler.between(1.3, 3))
        if sampler.chance(0.08):  # a bank of lines with a converter of its own
            band = np.abs(order - sampler.between(0, max(lines))) < sampler.between(3, 20)
            gain -= sampler.between(-0.2, 0.45) * band
    return mark * gain * sampler.between(0.6, 1)


def _coarse_pixels(sampler: Sampler, grey: Grey) -> Grey:
    """A sensor of under 500 dpi, enlarged."""
    zoom = sampler.between(0.5, 0.8)
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)


def bezel(sampler: Sampler) -> Flags:
    """Where the sensor's frame hides the picture: beyond a line near one side."""
    outward = sampler.rng.integers(4) * np.pi / 2 + (
        sampler.normal(0.2) if sampler.chance(0.5) else 0
    )
    reach = (sampler.plane() * cmath.rect(1, outward)).real
    return np.asarray(reach > reach.max() - sampler.between(2, 50))
