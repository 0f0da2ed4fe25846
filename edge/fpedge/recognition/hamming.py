"""Count the bits in which descriptors differ."""

import numpy as np

from fpedge.arrays import Integers

DIRECT = 256  # numpy copies broadcast rows that are shorter than its buffer, which triples the time


def differing_bits(ours: Integers, theirs: Integers) -> Integers:
    """Ours x theirs, as uint8. The first axis of each is the descriptor, 64 bits at a time."""
    ours = ours[..., None, None]
    with np.errstate():  # restores the buffer's size
        np.setbufsize(DIRECT)
        scratch = ours[0] ^ theirs[0]  # a word at a time stays in the processor's cache
        counts = np.bitwise_count(scratch)
        for word in range(1, len(ours)):
            np.bitwise_xor(ours[word], theirs[word], out=scratch)
            counts += np.bitwise_count(scratch)
    return counts
