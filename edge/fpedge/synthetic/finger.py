"""Grow a finger's ridges along a flow, and read off their exact minutiae.

Ridges are a wave. Filtering a few seeds again and again, each pixel with a Gabor filter
turned to the flow, spreads that wave over the finger. Where fronts meet out of step the
phase winds round a point, and that point is a minutia.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.synthetic.flow import ridge_flow
from fpedge.synthetic.sampler import Sampler, blur
from fpedge.synthetic.warp import Warp, resample

SHAPE = (384, 336)  # rows and columns of a finger, with ridges 9 pixels apart
MARGIN = 12  # growth wraps round the edges, so this rim is never shown
GRID, GRID_PERIOD = (256, 224), 6.0  # growing small is twice as fast
ZOOM = SHAPE[0] / GRID[0]
DIRECTIONS = 8
FILTER_RADIUS = 2.9
CLOSEST_MINUTIAE = 4.0  # grid pixels; a closer pair is a blemish that no sensor resolves


@dataclass(frozen=True)
class Finger:
    ridges: Integers  # int8: 127 on a ridge's crest, -127 in a valley
    minutiae: Floats  # N x 3: x, y, direction


def grow_finger(flow_seed: int, ridge_seed: int = 0) -> Finger:
    """Fingers with one `flow_seed` look alike, as twins' do, but share no minutiae."""
    anatomy = Sampler(np.random.default_rng([0, flow_seed]), GRID)
    normal = (ridge_flow(anatomy, GRID_PERIOD) + np.pi / 2) % np.pi
    wave = _grow(Sampler(np.random.default_rng([1, flow_seed, ridge_seed]), GRID), normal)
    warp = _uneven_spacing(Sampler(anatomy.rng, SHAPE))
    ridges = resample(blur(_crests(wave), 0.45), *warp.sources())
    return Finger(
        ridges=np.clip(ridges * 138, -127, 127).astype(np.int8),
        minutiae=warp.minutiae(_winding_points(wave, normal)),
    )


def _grow(sampler: Sampler, normal: Floats) -> Floats:
    steering = _steering(normal)
    seeds = sampler.rng.random(GRID) < sampler.log_between(1.5e-4, 6e-3)
    seeds[GRID[0] // 2, GRID[1] // 2] = True
    ridges = sampler.rng.standard_normal(GRID, dtype=np.float32) * seeds
    for _ in range(sampler.rng.integers(9, 14)):
        ridges = _crests(_filter(ridges, steering))
    # Late upsets have no time to heal: they leave lakes, spurs and short ridges.
    ridges *= 1 - 2.6 * sampler.spots(4, 7, rarity=sampler.between(2.1, 3.2))
    for _ in range(2):
        ridges = _crests(_filter(ridges, steering))
    return _filter(ridges, steering)


def _crests(wave: Floats) -> Floats:
    return wave.real / (np.abs(wave) + 1e-5)


@cache
def _gabor_spectra() -> Floats:
    frequency = np.fft.fftfreq(GRID[1]) + 1j * np.fft.fftfreq(GRID[0])[:, None]
    peaks = np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS) / GRID_PERIOD
    spectra = np.exp(-2 * (np.pi * FILTER_RADIUS * np.abs(frequency - peaks[:, None, None])) ** 2)
    spectra[spectra < 1e-12] = 0  # denormal numbers are slow
    return _twice(spectra)


def _steering(normal: Floats) -> Floats:
    """How much of each filter's real and imaginary answer each pixel takes."""
    position = normal * (DIRECTIONS / np.pi)
    filters = np.arange(DIRECTIONS + 1)[:, None, None]
    apart = np.abs(position - filters)
    nearness = np.maximum(0, 1 - apart)
    shares = _twice(nearness)
    # The filter at half a turn is the conjugate of the first.
    shares[0] += shares[-1] * np.array([1, -1], np.float32)
    return shares[:-1]


def _twice(values: Floats) -> Floats:
    """Repeat along a last axis, where OpenCV keeps real and imaginary parts."""
    return np.stack([values, values], axis=-1).astype(np.float32)


def _filter(ridges: Floats, steering: Floats) -> Floats:
    spectrum = cv2.dft(ridges, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE)
    wave = np.zeros_like(spectrum)
    for gabor, share in zip(_gabor_spectra(), steering, strict=True):
        wave += share * cv2.idft(spectrum * gabor)
    return wave.view(np.complex64)[..., 0]


def _winding_points(wave: Floats, normal: Floats) -> Floats:
    """Minutiae as x, y and the direction in which the extra ridge runs."""
    square = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]]
    across = normal[square[0]]
    # Where the normal wraps from pi to 0 the phase runs backwards.
    phases = [
        np.angle(wave[corner]) * np.where(np.abs(normal[corner] - across) > np.pi / 2, -1, 1)
        for corner in square
    ]
    steps = np.diff([*phases, phases[0]], axis=0)
    winding = -np.rint(steps / (2 * np.pi)).sum(axis=0)
    y, x = np.nonzero(winding)
    direction = across[y, x] - np.sign(winding[y, x]) * np.pi / 2
    place = x + 1j * y
    alone = (np.abs(place - place[:, None]) < CLOSEST_MINUTIAE).sum(axis=1) == 1
    return np.column_stack([x + 0.5, y + 0.5, direction])[alone].astype(np.float32)


def _uneven_spacing(sampler: Sampler) -> Warp:
    """Enlarge the grid so that ridges are finer at the tip and coarser near the joint."""
    rows, columns = SHAPE
    y, x = np.linspace(0, 1, rows)[:, None], np.linspace(0, 1, columns)
    # Nothing moves at the edges, so the grid's seam stays inside the margin.
    inside = (np.sin(np.pi * y) * np.sin(np.pi * x)).clip(0) ** 0.7
    dx, dy = (sampler.between(1, 5) * sampler.blobs(70, 120) * inside for _ in "xy")
    dy += sampler.between(0, 18) * np.sin(np.pi * y)
    return Warp(np.eye(2) / ZOOM, np.dstack([dx, dy]).astype(np.float32))
