"""A SecuGen camera frame to an image, by the calibration that the reader carries."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fpedge_sensors.reader import Pixels

FRAME_SHAPE, IMAGE_SHAPE, FIELD_SHAPE = (688, 956), (400, 300), (100, 150)
FIELD_AT, TARGET_AT, WEIGHTS_AT = 0x1DF8, 0x5892, 0x5894


def coverage(frame: Pixels, background: Pixels) -> float:
    """How much brighter than when empty the middle of the window is."""
    rows, columns = FRAME_SHAPE
    middle = np.s_[rows // 4 : -rows // 4 : 4, columns // 4 : -columns // 4 : 4]
    return float(cv2.subtract(frame[middle], background[middle]).mean())


def develop(frame: Pixels, calibration: bytes) -> Pixels:
    table = np.frombuffer(calibration, np.uint8)
    field = table[FIELD_AT : FIELD_AT + FIELD_SHAPE[0] * FIELD_SHAPE[1]].reshape(FIELD_SHAPE)
    target = int.from_bytes(calibration[TARGET_AT : TARGET_AT + 2], "little")
    grey = _resized(frame)
    grey += (target - _resized(field)) * table[WEIGHTS_AT:][grey] >> 8  # evens out the lighting
    return (255 - grey.clip(0, 255)).astype(np.uint8)[::-1, ::-1]


def _resized(picture: Pixels) -> NDArray[np.int32]:
    """Corner pixels stay on corner pixels, which cv2.resize does not offer."""
    down, across = (np.array(picture.shape) - 1) / (np.array(IMAGE_SHAPE) - 1)
    stretch = np.array([[across, 0, 0], [0, down, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    edge = cv2.BORDER_REPLICATE
    return cv2.warpAffine(picture, stretch, IMAGE_SHAPE[::-1], None, flags, edge).astype(np.int32)
