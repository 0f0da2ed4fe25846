"""The ten fingers, in the order in which the standards number them."""

import re

from fpedge.errors import InputError

FINGERS = tuple(
    f"{hand}-{finger}"
    for hand in ("right", "left")
    for finger in ("thumb", "index", "middle", "ring", "little")
)


def clean_finger(typed: str) -> str:
    finger = re.sub(r"[\s_]+", "-", typed.strip().lower())
    if finger not in FINGERS:
        raise InputError(f"{typed!r} is not a finger. Use one of: {', '.join(FINGERS)}.")
    return finger
