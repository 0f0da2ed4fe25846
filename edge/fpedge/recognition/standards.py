"""Minutiae as ISO/IEC 19794-2:2005 and ANSI 378-2004 records, for other systems."""

import struct
from collections.abc import Sequence
from typing import Literal

import numpy as np

from fpedge.errors import InputError
from fpedge.recognition.finger_names import FINGERS, clean_finger
from fpedge.recognition.template import Template

Standard = Literal["iso", "ansi"]

MAGIC = b"FMR\0 20\0"
ANGLE_STEPS = {"iso": 256, "ansi": 180}
UNKNOWN_VENDOR = 0x0103  # in the IBIA registry
ENDING, BIFURCATION = 1 << 14, 2 << 14
MOST_VIEWS = 16
LEAST_CONFIDENCE = 0.3  # below this a point is only an anchor for our own descriptors


def minutiae_record(
    templates: Sequence[Template], standard: Standard = "iso", finger: str | None = None
) -> bytes:
    """One record, with each template as a view of `finger`, at the first one's resolution."""
    if standard not in ANGLE_STEPS:
        raise InputError(f"{standard!r} is not a standard. Use 'iso' or 'ansi'.")
    if not 1 <= len(templates) <= MOST_VIEWS:
        raise InputError(f"a record cannot hold {len(templates)} views. Give 1 to {MOST_VIEWS}.")
    position = FINGERS.index(clean_finger(finger)) + 1 if finger else 0
    resolution = np.array(templates[0].resolution)
    size = np.max([resolution / t.resolution * t.size for t in templates], axis=0)
    size, per_cm = np.ceil(size).astype(int), np.rint(resolution / 2.54).astype(int)

    body = struct.pack(">5H2B", 0, *size, *per_cm, len(templates), 0)  # no named sensor
    for number, template in enumerate(templates):
        sure = template.minutiae[:, 3] >= LEAST_CONFIDENCE
        minutiae = template.minutiae[sure]
        places = np.rint(minutiae[:, :2] * resolution / template.resolution).clip(0, size - 1)
        steps = ANGLE_STEPS[standard]
        angles = np.rint(-minutiae[:, 2] / (2 * np.pi) * steps) % steps  # theirs run anticlockwise
        qualities = np.rint(100 * minutiae[:, 3])
        places[:, 0] += np.where(template.rows["fork"][sure], BIFURCATION, ENDING)
        quality = round(qualities.mean()) if len(minutiae) else 0
        body += struct.pack(
            "4B", position, number << 4, quality, len(minutiae)
        )  # a live, flat scan
        for row in np.column_stack([places, angles, qualities]).astype(int):
            body += struct.pack(">2H2B", *row)
        body += b"\0\0"  # no extensions
    if standard == "iso":
        return MAGIC + struct.pack(">I", len(body) + 12) + body
    return MAGIC + struct.pack(">3H", len(body) + 14, UNKNOWN_VENDOR, 0) + body
