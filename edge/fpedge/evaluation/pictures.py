"""Draw what the extractor and the matcher saw."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from fpedge.arrays import Floats, Integers
from fpedge.errors import InputError
from fpedge.imaging.scan import Scan
from fpedge.recognition.extractor import Extraction
from fpedge.system.private_files import create_private

ZOOM = 2
SURE, UNSURE, PAIRED = (220, 30, 30), (255, 165, 0), (0, 170, 70)
BACKGROUND_TINT = np.array([70, 120, 220])
STAMP = "fpedge inspect"


def draw(
    scans: Sequence[Scan], seen: Sequence[Extraction], pairs: Sequence[tuple[int, int]]
) -> Integers:
    """RGB. For each scan its mask and its ridge field: in a row for one, in columns for two."""
    height, width = (max(scan.pixels.shape[axis] for scan in scans) for axis in (0, 1))
    panels = [_panels(*one, height, width) for one in zip(scans, seen, strict=True)]
    if len(panels) == 1:
        return np.hstack(panels[0])
    picture = np.hstack([np.vstack(column) for column in panels])
    left, right = (extraction.template.working_minutiae for extraction in seen)
    for a, b in pairs:
        ends = _spot(left[a, :2]), _spot(right[b, :2] + (width, 0))
        cv2.line(picture, *ends, PAIRED, 1, cv2.LINE_AA)
        for end in ends:
            cv2.circle(picture, end, 9, PAIRED, 2, cv2.LINE_AA)
    return picture


def _panels(scan: Scan, seen: Extraction, height: int, width: int) -> list[Integers]:
    image = np.full((height, width), 255, np.uint8)
    image[: scan.pixels.shape[0], : scan.pixels.shape[1]] = scan.pixels
    mask, ridges = np.zeros_like(image), np.full_like(image, 128)
    if seen.region and seen.maps:
        size = mask[seen.region].shape[::-1]
        mask[seen.region] = cv2.resize(seen.maps.mask.view(np.uint8), size)
        ridges[seen.region] = 128 - 127 * cv2.resize(seen.maps.ridges, size).clip(-1, 1)
    masked, field = (cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for grey in (image, ridges))
    masked[mask == 0] = (masked[mask == 0] + BACKGROUND_TINT) // 2
    panels = [cv2.resize(panel, None, fx=ZOOM, fy=ZOOM) for panel in (masked, field)]
    for panel in panels:
        _mark_minutiae(panel, seen.template.working_minutiae)
    return panels


def _mark_minutiae(panel: Integers, minutiae: Floats) -> None:
    for x, y, direction, confidence in minutiae:
        colour = SURE if confidence >= 0.5 else UNSURE
        tip = np.array([x + 11 * np.cos(direction), y + 11 * np.sin(direction)])
        centre = _spot(np.array([x, y]))
        cv2.circle(panel, centre, 6, colour, 2, cv2.LINE_AA)
        cv2.line(panel, centre, _spot(tip), colour, 2, cv2.LINE_AA)


def _spot(place: Floats) -> tuple[int, int]:
    x, y = (place + 0.5) * ZOOM - 0.5
    return round(x), round(y)


def save(picture: Integers, path: Path) -> None:
    """For its owner's eyes only, and never over a file that we did not draw."""
    if path.exists() and path.stat().st_size and not _is_ours(path):
        raise InputError(f"{path} exists and is not an earlier picture. Name another with -o.")
    stamp = PngImagePlugin.PngInfo()
    stamp.add_text("Software", STAMP)
    with create_private(path, "wb") as file:
        Image.fromarray(picture).save(file, "PNG", pnginfo=stamp, compress_level=1)


def _is_ours(path: Path) -> bool:
    with suppress(OSError), Image.open(path, formats=["PNG"]) as earlier:
        return bool(earlier.info.get("Software") == STAMP)
    return False
