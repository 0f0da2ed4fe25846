"""Things that are not fingers, so that the network learns to say so."""

import cmath
import string

import cv2
import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.sampler import Sampler, blur, pixel
from fpedge.synthetic.warp import resample


def clutter(sampler: Sampler) -> Floats:
    """A mark in 0..1 that no finger made."""
    makers = [_noise, _maze, _drops, _writing, _weave, _scratches]
    makers += 2 * [_shapes, _grain, _fur]
    return np.clip(makers[sampler.rng.integers(len(makers))](sampler), 0, 1)


def _noise(sampler: Sampler) -> Floats:
    return 0.5 + sampler.between(0.1, 0.5) * sampler.blobs(1, 6) + 0.2 * sampler.blobs(4, 40)


def _maze(sampler: Sampler) -> Floats:
    """Noise at the spacing of ridges, without their flow."""
    rows, columns = sampler.shape
    frequency = np.hypot(np.fft.rfftfreq(columns), np.fft.fftfreq(rows)[:, None])
    band = np.exp(
        -(((frequency * sampler.between(6, 14) - 1) / sampler.log_between(0.1, 0.6)) ** 2)
    )
    maze = np.fft.irfft2(np.fft.rfft2(sampler.blobs(1, 1)) * band, sampler.shape)
    return (0.5 + sampler.log_between(0.2, 2) * maze / maze.std()).astype(np.float32)


def _drops(sampler: Sampler) -> Floats:
    return sampler.spots(3, 20, sampler.between(-0.3, 1.5))


def _shapes(sampler: Sampler) -> Floats:
    """Overlapping shapes of all sizes have the edges and statistics of a photograph."""
    scene = np.full(sampler.shape, sampler.between(0, 1), np.float32)
    for size in sorted((sampler.log_between(2, 90) for _ in range(60)), reverse=True):
        axes = (round(size), round(size * sampler.log_between(0.05, 1)))
        outline = -1 if sampler.chance(0.8) else int(sampler.rng.integers(1, 5))
        angle, shade = sampler.between(0, 180), sampler.between(0, 1)
        cv2.ellipse(scene, pixel(sampler.point()), axes, angle, 0, 360, shade, outline)
    return scene + sampler.between(0, 0.15) * sampler.blobs(1.5, 10)


def _writing(sampler: Sampler) -> Floats:
    page = np.zeros(sampler.shape, np.uint8)
    size = sampler.log_between(0.3, 1.2)
    for y in range(0, sampler.shape[0] + 20, round(size * sampler.between(22, 40))):
        line = "".join(
            sampler.rng.choice(list(string.ascii_letters + " " * 9), sampler.shape[1] // 4)
        )
        cv2.putText(page, line, (0, y), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 1, cv2.LINE_AA)
    return page.astype(np.float32) / 255


def _weave(sampler: Sampler) -> Floats:
    """Cloth or mesh: two sets of straight threads."""
    heading, period = sampler.between(0, np.pi), sampler.log_between(3, 20)
    threads = [
        np.cos(
            (sampler.plane() * cmath.rect(2 * np.pi / period, angle)).real + sampler.blobs(20, 60)
        )
        for angle in (heading, heading + np.pi / 2 + sampler.normal(0.2))
    ]
    return 0.5 + 0.4 * threads[0] + sampler.between(0.3, 0.5) * threads[1]


def _grain(sampler: Sampler) -> Floats:
    """Parallel streaks with no steady spacing: wood, wipe marks, or the rim of a lens."""
    centre = sampler.point() + cmath.rect(
        sampler.log_between(30, 1500), sampler.between(0, 2 * np.pi)
    )
    radius = np.abs(sampler.plane() - centre) + sampler.between(0, 3) * sampler.blobs(30, 90)
    radius = (radius - radius.min()) / sampler.log_between(1.5, 9)
    shades = sampler.rng.normal(0.5, 0.3, int(radius.max()) + 2)
    return np.interp(radius, np.arange(len(shades)), shades).astype(np.float32)


def _fur(sampler: Sampler) -> Floats:
    """Hair, rock or tissue: detail of every size, combed one way or not at all."""
    rows, columns = sampler.shape
    frequency = np.fft.rfftfreq(columns) + 1j * np.fft.fftfreq(rows)[:, None]
    frequency *= cmath.rect(1, sampler.between(0, np.pi))
    combed = np.hypot(frequency.real, frequency.imag * sampler.log_between(1, 8))
    spectrum = np.fft.rfft2(sampler.blobs(1, 1)) / (combed + 0.01) ** sampler.between(0.4, 1.6)
    fur = np.fft.irfft2(spectrum, sampler.shape).astype(np.float32)
    curl, z = sampler.between(0, 10), sampler.plane()
    fur = resample(fur, *(place + curl * sampler.blobs(40, 90) for place in (z.real, z.imag)))
    return 0.5 + sampler.between(0.1, 0.3) * (fur - fur.mean()) / fur.std()


def _scratches(sampler: Sampler) -> Floats:
    glass = np.zeros(sampler.shape, np.float32)
    for _ in range(round(sampler.log_between(3, 80))):
        width = int(sampler.rng.integers(1, 5))
        cv2.line(
            glass, pixel(sampler.point()), pixel(sampler.point()), sampler.between(0.2, 1), width
        )
    return blur(glass, 0.7)
