"""How much of each ridge meets the sensor: moisture, pressure, pores, creases and scars."""

import cmath

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.dice import Dice, blur, pixel
from fpedge.synthetic.touch import Touch

FAINT_SHARE = 0.25  # of touches at normal moisture; twice that when dry


def skin_print(dice: Dice, touch: Touch, moisture: float) -> Floats:
    """The mark of a touch, 0 (none) to 1. Moisture runs from -1 (dry) to 1 (wet)."""
    firm = np.clip(touch.depth / dice.log_between(3, 45), 0, 1)
    relief = _relief(dice, touch.ridges, moisture)
    # Skin shows where its relief stands above this level; pressure and sweat lower it.
    level = dice.between(0.05, 0.45) * dice.blobs(25, 80) - 0.85 * moisture
    level += dice.between(0, 1.3) * (1 - firm)
    if dice.chance(0.3):
        patches = dice.spots(8, 45, rarity=dice.between(0.5, 1.5))
        level += dice.sign() * dice.between(0.6, 2.5) * patches
    shown = 0.5 + 0.5 * np.tanh((relief - level) / dice.log_between(0.15, 1.1))
    strength = dice.between(0, 0.7) * dice.blobs(25, 80) + dice.between(0, 0.28) * dice.blobs(3, 9)
    fade = np.clip(touch.depth / dice.log_between(2, 25), 0, 1)
    mark = shown * np.exp(strength).clip(0.08, 1.25)
    if dice.chance(FAINT_SHARE * (1 - moisture)):
        mark = _faint(dice, mark, touch.ridges)
    return mark * fade


def steady_print(dice: Dice, touch: Touch, moisture: float) -> Floats:
    """The mark of sound skin, pressed evenly: moisture alone decides how it looks."""
    dryness = float(np.clip(-moisture, 0, 1))
    grain = dice.blobs(1.6, 3.2) + dice.blobs(3.2, 6.5)
    relief = touch.ridges + (dice.between(0.08, 0.2) + 0.3 * dryness**2) * grain
    relief -= _cuts(dice, count=dice.log_between(0.1, 3), widest=5)
    level = dice.between(0.05, 0.2) * dice.blobs(25, 60) - 0.85 * moisture
    shown = 0.5 + 0.5 * np.tanh((relief - level) / dice.between(0.25, 0.5))
    strength = np.exp(dice.between(0, 0.3) * dice.blobs(25, 80) - dryness**2 * dice.between(0, 0.7))
    return shown * strength.clip(max=1.1) * np.clip(touch.depth / 6, 0, 1)


def joint_creases(dice: Dice) -> Floats:
    """0 to 1: the few broad, deep folds over a finger's last joint."""
    return np.clip(_cuts(dice, count=dice.between(2, 7), widest=9), 0, 1)


def _faint(dice: Dice, mark: Floats, ridges: Floats) -> Floats:
    """Dry skin barely couples: weak, grainy ridges, with dark beads where pores sweat."""
    strength = dice.log_between(0.1, 0.5)
    grain = dice.between(0.05, 0.3) * dice.blobs(1.3, 2.5) + dice.between(0, 0.2) * dice.blobs(3, 6)
    mark = strength * (0.6 * mark + 0.15 * (ridges + 1) + grain)
    if dice.chance(0.6):
        beads = dice.spots(2.5, 7, dice.between(0.6, 1.8)) * np.clip(2 * ridges, 0, 1)
        mark += dice.between(0.15, 0.8) * beads
    return mark


def _relief(dice: Dice, ridges: Floats, moisture: float) -> Floats:
    roughness = dice.between(0.1, 1) * (1 - 0.35 * moisture)
    relief = ridges + roughness * dice.between(0, 0.7) * dice.blobs(1.6, 3.2)
    relief += roughness * dice.between(0.1, 0.7) * dice.blobs(3.2, 6.5)
    crest = np.clip(2 * ridges - 0.6, 0, 1)
    if dice.chance(0.5):  # pores
        relief -= dice.between(0.6, 2.4) * crest * dice.spots(1.8, 3.2, dice.between(0.6, 1.5))
    if dice.chance(0.12):  # pores that run together split a ridge along its crest
        furrow = np.clip(4 * ridges - 3, 0, 1)
        relief -= dice.between(0.5, 1.5) * furrow * dice.spots(3, 10, dice.between(-1, 0.3))
    if dice.chance(0.2):  # incipient ridges, thin and broken, along the valleys
        floor = np.clip(-4 * ridges - 3, 0, 1)
        relief += dice.between(0.5, 1.8) * floor * dice.spots(3, 8, dice.between(0.2, 1.2))
    if dice.chance(0.5):  # creases
        relief -= _cuts(dice, count=dice.log_between(1, 12), widest=5)
    if dice.chance(0.25):  # worn skin is hatched with fine lines
        relief -= dice.between(0.4, 1) * _cuts(dice, count=dice.log_between(15, 90), widest=3)
    if dice.chance(0.1):  # an open scar
        relief -= 2 * _cuts(dice, count=1, widest=13)
    return relief


def _cuts(dice: Dice, count: float, widest: int) -> Floats:
    """Roughly parallel, slightly crooked grooves; `count` is for each 160 pixels square."""
    grooves = np.zeros(dice.shape, np.float32)
    heading, scatter = dice.between(0, np.pi), dice.log_between(0.08, 0.9)
    for _ in range(round(count * grooves.size / 160**2)):
        middle, angle = dice.point(), heading + dice.normal(scatter)
        width, depth = round(dice.log_between(1, widest + 0.4)), dice.between(0.8, 3)
        for arm in (angle, angle + np.pi + dice.normal(0.2)):
            end = middle + cmath.rect(dice.between(6, 75), arm)
            cv2.line(grooves, pixel(middle), pixel(end), depth, width)
    return blur(grooves, dice.between(0.6, 1.3))
