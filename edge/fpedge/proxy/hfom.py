"""From up to four prints to one map, as the paper has it; then `disguise` unlinks it from them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey, Integers
from fpedge.proxy.glyphs import BLOCKS, SHAPES, SIDE, orientation_map, orientations, turned
from fpedge.synthetic.flow import ridge_flow
from fpedge.synthetic.sampler import Sampler

PRINTS = 4
PATCH = 256  # pixels a side: a map's square fits inside at any angle
NEIGHBOURHOOD = (15, 15)
FLAT = 1  # grey levels under their neighbourhood from which pixels are ridge
DECOY_PERIOD = 0.4  # in blocks
CLARITY = 0.85  # of the decoy's flow, between that of a straight block and a bent one
QUADRANTS = [
    (rows, columns)
    for rows in (slice(BLOCKS // 2), slice(BLOCKS // 2, None))
    for columns in (slice(BLOCKS // 2), slice(BLOCKS // 2, None))
]


def cut_patch(image: Grey, middle: Floats) -> Grey:
    return cv2.getRectSubPix(image, (PATCH, PATCH), middle.tolist())


def make_proxy(patches: Sequence[Grey], rng: np.random.Generator) -> bytes:
    """`patches` come best first. What `rng` draws must be secret, and is kept nowhere."""
    squares = [square(patches[n % len(patches)], rng.uniform(0, 360)) for n in range(PRINTS)]
    return disguise(hybrid_map([binarise(one) for one in squares]), rng).tobytes()


def square(patch: Grey, degrees: float = 0) -> Grey:
    move: Floats = cv2.getRotationMatrix2D(((PATCH - 1) / 2,) * 2, degrees, 1)
    move[:, 2] -= (PATCH - SIDE) / 2
    return cv2.warpAffine(patch, move, (SIDE, SIDE))


def binarise(image: Grey) -> Flags:
    """Against each pixel's neighbourhood, since no fixed threshold suits two sensors."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1)
    return np.asarray(smooth < cv2.blur(smooth, NEIGHBOURHOOD) - FLAT)


def hybrid_map(prints: Sequence[Flags]) -> Integers:
    maps = turn_blocks([orientation_map(ridges) for ridges in turn_prints(prints)])
    hybrid = np.empty_like(maps[0])
    for quadrant, glyphs in zip(QUADRANTS, maps, strict=True):
        hybrid[quadrant] = glyphs[quadrant]
    return hybrid


def common(stack: Sequence[Flags]) -> Flags:
    """Where all the pictures have one value."""
    return np.asarray(np.all(np.equal(stack[1:], stack[0]), axis=0))


def min_rotate_max_flow(
    stack: list[Floats],
    turn: Callable[[Floats, int], Floats],
    agreement: Callable[[list[Floats]], Integers],
) -> list[Floats]:
    """Give each the least quarter turn that adds most common pixels, until none adds any.

    Where `agreement` gives an array, each of its elements is settled apart.
    """
    reached = -1
    while (now := agreement(stack).sum()) > reached:
        reached = now
        for n, own in enumerate(stack):
            options = [turn(own, quarters) for quarters in range(4)]
            gains = [agreement([*stack[:n], option, *stack[n + 1 :]]) for option in options]
            stack[n] = np.choose(np.argmax(gains, axis=0), options)
    return stack


def turn_prints(prints: Sequence[Flags]) -> list[Flags]:
    return min_rotate_max_flow(list(prints), np.rot90, lambda s: np.asarray(common(s).sum()))


def turn_blocks(maps: list[Integers]) -> list[Integers]:
    return min_rotate_max_flow(
        maps, turned, lambda stack: common([SHAPES[glyphs] for glyphs in stack]).sum(axis=-1)
    )


def disguise(hybrid: Integers, rng: np.random.Generator) -> Integers:
    """Lay the map's blocks along an invented finger's flow, each as often as it fits best.

    Where the blocks lie, and how often each shape occurs, both tell of the real finger.
    """
    decoy = np.exp(2j * ridge_flow(Sampler(rng, hybrid.shape), DECOY_PERIOD))
    shapes = np.unique([turned(hybrid, quarters) for quarters in range(4)])
    misfit = np.abs(orientations(shapes) - CLARITY * decoy[..., None])
    return shapes[(misfit + rng.uniform(0, 0.05, misfit.shape)).argmin(axis=-1)]
