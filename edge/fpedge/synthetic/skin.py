"""How much of each ridge meets the sensor: moisture, pressure, pores, creases and scars."""

import cmath

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.sampler import Sampler, blur, pixel
from fpedge.synthetic.touch import Touch

FAINT_SHARE = 0.25  # of touches at normal moisture; twice that when dry


def skin_print(sampler: Sampler, touch: Touch, moisture: float) -> Floats:
    """The mark of a touch, 0 (none) to 1. Moisture runs from -1 (dry) to 1 (wet)."""
    firm = np.clip(touch.depth / sampler.log_between(3, 45), 0, 1)
    relief = _relief(sampler, touch.ridges, moisture)
    # Skin shows where its relief stands above this level; pressure and sweat lower it.
    level = sampler.between(0.05, 0.45) * sampler.blobs(25, 80) - 0.85 * moisture
    level += sampler.between(0, 1.3) * (1 - firm)
    if sampler.chance(0.3):
        patches = sampler.spots(8, 45, rarity=sampler.between(0.5, 1.5))
        level += sampler.sign() * sampler.between(0.6, 2.5) * patches
    shown = 0.5 + 0.5 * np.tanh((relief - level) / sampler.log_between(0.15, 1.1))
    strength = sampler.between(0, 0.7) * sampler.blobs(25, 80) + sampler.between(
        0, 0.28
    ) * sampler.blobs(3, 9)
    fade = np.clip(touch.depth / sampler.log_between(2, 25), 0, 1)
    mark = shown * np.exp(strength).clip(0.08, 1.25)
    if sampler.chance(FAINT_SHARE * (1 - moisture)):
        mark = _faint(sampler, mark, touch.ridges)
    return mark * fade


def steady_print(sampler: Sampler, touch: Touch, moisture: float) -> Floats:
    """The mark of sound skin, pressed evenly: moisture alone decides how it looks."""
    dryness = float(np.clip(-moisture, 0, 1))
    grain = sampler.blobs(1.6, 3.2) + sampler.blobs(3.2, 6.5)
    relief = touch.ridges + (sampler.between(0.08, 0.2) + 0.3 * dryness**2) * grain
    relief -= _cuts(sampler, count=sampler.log_between(0.1, 3), widest=5)
    level = sampler.between(0.05, 0.2) * sampler.blobs(25, 60) - 0.85 * moisture
    shown = 0.5 + 0.5 * np.tanh((relief - level) / sampler.between(0.25, 0.5))
    strength = np.exp(
        sampler.between(0, 0.3) * sampler.blobs(25, 80) - dryness**2 * sampler.between(0, 0.7)
    )
    return shown * strength.clip(max=1.1) * np.clip(touch.depth / 6, 0, 1)


def joint_creases(sampler: Sampler) -> Floats:
    """0 to 1: the few broad, deep folds over a finger's last joint."""
    return np.clip(_cuts(sampler, count=sampler.between(2, 7), widest=9), 0, 1)


def _faint(sampler: Sampler, mark: Floats, ridges: Floats) -> Floats:
    """Dry skin barely couples: weak, grainy ridges, with dark beads where pores sweat."""
    strength = sampler.log_between(0.1, 0.5)
    grain = sampler.between(0.05, 0.3) * sampler.blobs(1.3, 2.5) + sampler.between(
        0, 0.2
    ) * sampler.blobs(3, 6)
    mark = strength * (0.6 * mark + 0.15 * (ridges + 1) + grain)
    if sampler.chance(0.6):
        beads = sampler.spots(2.5, 7, sampler.between(0.6, 1.8)) * np.clip(2 * ridges, 0, 1)
        mark += sampler.between(0.15, 0.8) * beads
    return mark


def _relief(sampler: Sampler, ridges: Floats, moisture: float) -> Floats:
    roughness = sampler.between(0.1, 1) * (1 - 0.35 * moisture)
    relief = ridges + roughness * sampler.between(0, 0.7) * sampler.blobs(1.6, 3.2)
    relief += roughness * sampler.between(0.1, 0.7) * sampler.blobs(3.2, 6.5)
    crest = np.clip(2 * ridges - 0.6, 0, 1)
    if sampler.chance(0.5):  # pores
        relief -= (
            sampler.between(0.6, 2.4) * crest * sampler.spots(1.8, 3.2, sampler.between(0.6, 1.5))
        )
    if sampler.chance(0.12):  # pores that run together split a ridge along its crest
        furrow = np.clip(4 * ridges - 3, 0, 1)
        relief -= (
            sampler.between(0.5, 1.5) * furrow * sampler.spots(3, 10, sampler.between(-1, 0.3))
        )
    if sampler.chance(0.2):  # incipient ridges, thin and broken, along the valleys
        floor = np.clip(-4 * ridges - 3, 0, 1)
        relief += sampler.between(0.5, 1.8) * floor * sampler.spots(3, 8, sampler.between(0.2, 1.2))
    if sampler.chance(0.5):  # creases
        relief -= _cuts(sampler, count=sampler.log_between(1, 12), widest=5)
    if sampler.chance(0.25):  # worn skin is hatched with fine lines
        relief -= sampler.between(0.4, 1) * _cuts(
            sampler, count=sampler.log_between(15, 90), widest=3
        )
    if sampler.chance(0.1):  # an open scar
        relief -= 2 * _cuts(sampler, count=1, widest=13)
    return relief


def _cuts(sampler: Sampler, count: float, widest: int) -> Floats:
    """Roughly parallel, slightly crooked grooves; `count` is for each 160 pixels square."""
    grooves = np.zeros(sampler.shape, np.float32)
    heading, scatter = sampler.between(0, np.pi), sampler.log_between(0.08, 0.9)
    for _ in range(round(count * grooves.size / 160**2)):
        middle, angle = sampler.point(), heading + sampler.normal(scatter)
        width, depth = round(sampler.log_between(1, widest + 0.4)), sampler.between(0.8, 3)
        for arm in (angle, angle + np.pi + sampler.normal(0.2)):
            end = middle + cmath.rect(sampler.between(6, 75), arm)
            cv2.line(grooves, pixel(middle), pixel(end), depth, width)
    return blur(grooves, sampler.between(0.6, 1.3))
