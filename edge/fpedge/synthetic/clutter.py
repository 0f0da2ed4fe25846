"""Things that are not fingers, so that the network learns to say so."""

import cmath
import string

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.dice import Dice, blur, pixel
from fpedge.synthetic.warp import resample


def clutter(dice: Dice) -> Floats:
    """A mark in 0..1 that no finger made."""
    makers = [_noise, _maze, _drops, _writing, _weave, _scratches]
    makers += 2 * [_shapes, _grain, _fur]
    return np.clip(makers[dice.rng.integers(len(makers))](dice), 0, 1)


def _noise(dice: Dice) -> Floats:
    return 0.5 + dice.between(0.1, 0.5) * dice.blobs(1, 6) + 0.2 * dice.blobs(4, 40)


def _maze(dice: Dice) -> Floats:
    """Noise at the spacing of ridges, without their flow."""
    rows, columns = dice.shape
    frequency = np.hypot(np.fft.rfftfreq(columns), np.fft.fftfreq(rows)[:, None])
    band = np.exp(-(((frequency * dice.between(6, 14) - 1) / dice.log_between(0.1, 0.6)) ** 2))
    maze = np.fft.irfft2(np.fft.rfft2(dice.blobs(1, 1)) * band, dice.shape)
    return (0.5 + dice.log_between(0.2, 2) * maze / maze.std()).astype(np.float32)


def _drops(dice: Dice) -> Floats:
    return dice.spots(3, 20, dice.between(-0.3, 1.5))


def _shapes(dice: Dice) -> Floats:
    """Overlapping shapes of all sizes have the edges and statistics of a photograph."""
    scene = np.full(dice.shape, dice.between(0, 1), np.float32)
    for size in sorted((dice.log_between(2, 90) for _ in range(60)), reverse=True):
        axes = (round(size), round(size * dice.log_between(0.05, 1)))
        outline = -1 if dice.chance(0.8) else int(dice.rng.integers(1, 5))
        angle, shade = dice.between(0, 180), dice.between(0, 1)
        cv2.ellipse(scene, pixel(dice.point()), axes, angle, 0, 360, shade, outline)
    return scene + dice.between(0, 0.15) * dice.blobs(1.5, 10)


def _writing(dice: Dice) -> Floats:
    page = np.zeros(dice.shape, np.uint8)
    size = dice.log_between(0.3, 1.2)
    for y in range(0, dice.shape[0] + 20, round(size * dice.between(22, 40))):
        line = "".join(dice.rng.choice(list(string.ascii_letters + " " * 9), dice.shape[1] // 4))
        cv2.putText(page, line, (0, y), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 1, cv2.LINE_AA)
    return page.astype(np.float32) / 255


def _weave(dice: Dice) -> Floats:
    """Cloth or mesh: two sets of straight threads."""
    heading, period = dice.between(0, np.pi), dice.log_between(3, 20)
    threads = [
        np.cos((dice.plane() * cmath.rect(2 * np.pi / period, angle)).real + dice.blobs(20, 60))
        for angle in (heading, heading + np.pi / 2 + dice.normal(0.2))
    ]
    return 0.5 + 0.4 * threads[0] + dice.between(0.3, 0.5) * threads[1]


def _grain(dice: Dice) -> Floats:
    """Parallel streaks with no steady spacing: wood, wipe marks, or the rim of a lens."""
    centre = dice.point() + cmath.rect(dice.log_between(30, 1500), dice.between(0, 2 * np.pi))
    radius = np.abs(dice.plane() - centre) + dice.between(0, 3) * dice.blobs(30, 90)
    radius = (radius - radius.min()) / dice.log_between(1.5, 9)
    shades = dice.rng.normal(0.5, 0.3, int(radius.max()) + 2)
    return np.interp(radius, np.arange(len(shades)), shades).astype(np.float32)


def _fur(dice: Dice) -> Floats:
    """Hair, rock or tissue: detail of every size, combed one way or not at all."""
    rows, columns = dice.shape
    frequency = np.fft.rfftfreq(columns) + 1j * np.fft.fftfreq(rows)[:, None]
    frequency *= cmath.rect(1, dice.between(0, np.pi))
    combed = np.hypot(frequency.real, frequency.imag * dice.log_between(1, 8))
    spectrum = np.fft.rfft2(dice.blobs(1, 1)) / (combed + 0.01) ** dice.between(0.4, 1.6)
    fur = np.fft.irfft2(spectrum, dice.shape).astype(np.float32)
    curl, z = dice.between(0, 10), dice.plane()
    fur = resample(fur, *(place + curl * dice.blobs(40, 90) for place in (z.real, z.imag)))
    return 0.5 + dice.between(0.1, 0.3) * (fur - fur.mean()) / fur.std()


def _scratches(dice: Dice) -> Floats:
    glass = np.zeros(dice.shape, np.float32)
    for _ in range(round(dice.log_between(3, 80))):
        width = int(dice.rng.integers(1, 5))
        cv2.line(glass, pixel(dice.point()), pixel(dice.point()), dice.between(0.2, 1), width)
    return blur(glass, 0.7)
