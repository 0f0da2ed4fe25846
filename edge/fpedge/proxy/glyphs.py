"""Orientation maps. A block is one byte: a bit for each ray that is drawn from its middle."""

import numpy as np

from fpedge.arrays import Flags, Floats, Grey, Integers

BLOCK, BLOCKS = 15, 12  # pixels along a block, and blocks along a map
SIDE = BLOCK * BLOCKS
HALF = BLOCK // 2
STEPS = np.array(
    [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
)  # down and across, clockwise from the right
STRIDES = ((0, 3), (2, 2), (3, 0))  # at 0, 45 and 90 degrees, and nearly of one length
THIRD_LINE = 0.85  # of the best line's flow, from which a third sub-block is drawn too

_RAYS = np.zeros((8, BLOCK, BLOCK), bool)
for _ray, _step in enumerate(STEPS):
    _RAYS[_ray][tuple(HALF + np.outer(_step, np.arange(HALF + 1)))] = True
BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
SHAPES = BITS @ _RAYS.reshape(8, -1) > 0  # each glyph's pixels
_ORIENTATIONS = BITS @ 1j ** np.arange(8) / BITS.sum(axis=1).clip(1)


def orientation_map(ridges: Flags) -> Integers:
    """Each of a block's four overlapping sub-blocks offers the line that its ridges run along."""
    blocks = ridges.reshape(BLOCKS, BLOCK, BLOCKS, BLOCK).swapaxes(1, 2)
    rays, flows = [], []
    for quarter in range(4):
        corner = np.rot90(blocks, quarter, axes=(2, 3))[..., HALF:, HALF:]
        carried = [
            (corner[..., : -down or None, : -right or None] & corner[..., down:, right:])
            for down, right in STRIDES
        ]
        flow = np.array([part.mean(axis=(2, 3)) for part in carried])
        rays.append((2 * quarter + flow.argmax(axis=0)) % 8)
        flows.append(np.ptp(flow, axis=0))
    second, best = np.sort(flows, axis=0)[2:]
    drawn = np.array(flows) >= np.minimum(second, THIRD_LINE * best).clip(1e-9)
    drawn &= np.argsort(np.argsort(flows, axis=0), axis=0) > 0
    return np.bitwise_or.reduce(drawn << np.array(rays)).astype(np.uint8)


def turned(glyphs: Integers, quarters: int) -> Integers:
    """Each block turned clockwise about its own middle."""
    doubled = glyphs.astype(np.uint32) * 0x101 << 2 * quarters
    return (doubled >> 8).astype(np.uint8)


def orientations(glyphs: Integers) -> Floats:
    """Twice the mean angle of each block's rays, as a complex number of length up to 1."""
    return _ORIENTATIONS[glyphs]


def picture(proxy: bytes) -> Grey:
    return draw(np.frombuffer(proxy, np.uint8), zoom=2)


def draw(glyphs: Integers, zoom: int = 1) -> Grey:
    lines = SHAPES[glyphs].reshape(BLOCKS, BLOCKS, BLOCK, BLOCK).swapaxes(1, 2).reshape(SIDE, SIDE)
    return np.where(lines, 0, 255).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
