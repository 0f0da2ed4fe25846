"""The overall flow of a finger's ridges: arch, loop or whorl.

Lengths are in ridge periods, from the middle of the pattern, with y towards the joint.
"""

import cmath

import numpy as np

from fpedge.arrays import Floats
from fpedge.synthetic.sampler import Sampler

ARCHES, LOOPS = 0.08, 0.60  # shares of all fingers; the rest are whorls


def ridge_flow(sampler: Sampler, period: float) -> Floats:
    """The angle of the ridge through each pixel, for ridges `period` pixels apart."""
    rows, columns = sampler.shape
    middle = complex(columns * sampler.between(0.38, 0.62), rows * sampler.between(0.33, 0.58))
    z = (sampler.plane() - middle) / period
    kind = sampler.between(0, 1)
    pattern = _arch if kind < ARCHES else _loop if kind < ARCHES + LOOPS else _whorl
    flow = pattern(sampler, z) + _fingertip(sampler, z)
    flow += sampler.between(0.02, 0.14) * sampler.blobs(8 * period, 14 * period)
    flow += sampler.between(0, 0.06) * sampler.blobs(2 * period, 5 * period)
    return _scar(sampler, z, flow) if sampler.chance(0.12) else flow


def _arch(sampler: Sampler, z: Floats) -> Floats:
    height = sampler.between(0.3, 1.5) * np.exp(-((z.imag / sampler.between(8, 18)) ** 2))
    across = z.real / sampler.between(3, 9)
    return np.arctan(2 * height * across / (1 + across**2))


def _loop(sampler: Sampler, z: Floats) -> Floats:
    delta = cmath.rect(
        sampler.between(4, 24), np.pi / 2 + sampler.sign() * sampler.between(0.1, 0.9)
    )
    return _around(z, cores=[0], deltas=[delta])


def _whorl(sampler: Sampler, z: Floats) -> Floats:
    core = cmath.rect(sampler.log_between(0.3, 4.5), np.pi / 2 + sampler.normal(0.6))
    deltas = [complex(side * sampler.between(8, 18), sampler.between(7, 17)) for side in (-1, 1)]
    spiral = sampler.normal(0.35) * np.exp(-((np.abs(z) / sampler.between(4, 10)) ** 2))
    return _around(z, cores=[core, -core], deltas=deltas) + spiral


def _around(z: Floats, cores: list[complex], deltas: list[complex]) -> Floats:
    """The zero-pole model: ridges make half a turn round a core, and back round a delta."""
    turning = np.zeros(z.shape, np.float32)
    for core, delta in zip(cores, deltas, strict=True):
        turning += np.angle(z - core) - np.angle(z - delta)
    return turning / 2


def _fingertip(sampler: Sampler, z: Floats) -> Floats:
    """Ridges droop at the sides to follow the nail, and lie flat near the joint."""
    droop = sampler.between(0, 0.5) * np.tanh(z.real / 14)
    return droop * (1 - np.tanh((z.imag - 8) / 8)) / 2


def _scar(sampler: Sampler, z: Floats, flow: Floats) -> Floats:
    """A healed cut pulls the ridges beside it into its own direction."""
    heading = sampler.between(0, np.pi)
    along = (z - complex(sampler.normal(8), sampler.normal(8))) * cmath.rect(1, -heading)
    pull = np.exp(-((along.real / sampler.between(3, 9)) ** 2) - along.imag**2)
    return flow + 0.7 * pull * np.sin(2 * (heading - flow))
