"""A U.are.U frame to an image: blocks of rows, most of them scrambled."""

from collections.abc import Callable

import numpy as np

from fpedge_sensors.errors import DamagedImageError
from fpedge_sensors.reader import Pixels

HEADER, ROWS, COLUMNS = 64, 290, 384
UNSENT, SCRAMBLED, UNTOUCHED, NEW_KEY = 0x01, 0x02, 0x04, 0x80
FEEDBACK_TAPS = (0, 2, 3, 6, 10, 12, 19, 22, 25, 28, 31)
OUTPUT_TAPS = (4, 8, 11, 14, 18, 21, 24, 29)
NOISY_VARIANCE = 5000  # of the first two rows' sum, from which they are scrambled
NOISY_STEP = 70  # grey levels between neighbours; random bytes give 85, and ridges under 40


def key_stream(key: int, size: int) -> Pixels:
    bits = np.zeros(2 * size + 128, np.uint8)
    bits[:32] = key >> np.arange(32) & 1
    known = 32
    while known < size + 32:
        # The recurrence also holds with its taps spread by a power of two, which gives as many
        # new bits in one step.
        spread = 1 << (known // 32).bit_length() - 1
        new = bits[known : known + spread]
        for tap in FEEDBACK_TAPS:
            start = known - (32 - tap) * spread
            new ^= bits[start : start + spread]
        known += spread
    stream = np.zeros(size, np.uint8)
    for place, tap in enumerate(OUTPUT_TAPS):
        stream |= bits[tap : tap + size] << place
    return stream


def decode(frame: bytes, key_for: Callable[[int], int]) -> Pixels:
    """`key_for` asks the reader for the key of a number."""
    count = int.from_bytes(frame[4:6], "little")
    if not 2 <= count < ROWS or len(frame) < HEADER + count * COLUMNS:
        raise DamagedImageError("the frame is short")
    sent = np.frombuffer(frame, np.uint8, count * COLUMNS, HEADER).reshape(count, COLUMNS).copy()
    blocks = _blocks(frame[16:46], count)
    if (sent[0].astype(int) + sent[1]).var() >= NOISY_VARIANCE:
        _descramble(sent, blocks, frame[6], key_for)

    order: list[int] = []
    used = 0
    for flags, rows in blocks:
        order += range(used, used + rows)  # unsent rows repeat the next that were sent
        used += 0 if flags & UNSENT else rows
    image = np.zeros((ROWS, COLUMNS), np.uint8)
    image[: len(order)] = sent[np.minimum(order, count - 1)]
    steps = np.abs(np.diff(image.astype(np.int16), axis=1)).mean(axis=1)
    if (steps > NOISY_STEP).sum() > 2:
        raise DamagedImageError("it is still scrambled")
    return 255 - image[::-1, ::-1]


def _blocks(listing: bytes, count: int) -> list[tuple[int, int]]:
    """Flags and rows of each; together they must use exactly the rows that were sent."""
    blocks, used = [], 0
    for flags, rows in zip(listing[::2], listing[1::2], strict=True):
        if not rows or used >= count:
            break
        blocks.append((flags, rows))
        used += 0 if flags & UNSENT else rows
    if used != count or sum(rows for _, rows in blocks) > ROWS:
        raise DamagedImageError("the frame's list of rows is wrong")
    return blocks


def _descramble(
    sent: Pixels, blocks: list[tuple[int, int]], number: int, key_for: Callable[[int], int]
) -> None:
    stream, used = key_stream(key_for(number), ROWS * COLUMNS), 0
    for flags, rows in blocks:
        if flags & NEW_KEY:
            number = (number + 1) % 256
            stream = key_stream(key_for(number), ROWS * COLUMNS)
        if flags & (SCRAMBLED | UNTOUCHED | UNSENT) == SCRAMBLED:
            block = sent[used : used + rows].reshape(-1)
            block[:] = np.append(block[1:] ^ stream[: len(block) - 1], np.uint8(0))
        if not flags & UNTOUCHED:
            stream = stream[rows * COLUMNS :]
        used += 0 if flags & UNSENT else rows
