"""The classic enhancement: filter each pixel along its ridge. Nothing at the door uses it."""

import cv2
import numpy as np

from fpedge.arrays import Grey
from fpedge.recognition.spacing import USUAL_PERIOD

DIRECTIONS, SIDE, SPREAD, WINDOW = 12, 17, 3.5, 7.0


def enhance(image: Grey) -> Grey:
    grey = image.astype(np.float32)
    detail = grey - cv2.GaussianBlur(grey, (0, 0), WINDOW)
    dx, dy = (cv2.Sobel(detail, -1, *axis) for axis in ((1, 0), (0, 1)))
    cosine, sine = (
        cv2.GaussianBlur(one, (0, 0), WINDOW) for one in (dx * dx - dy * dy, 2 * dx * dy)
    )
    across = np.rint(np.arctan2(sine, cosine) * DIRECTIONS / (2 * np.pi)).astype(int) % DIRECTIONS
    filtered = np.zeros_like(detail)
    for step in range(DIRECTIONS):
        kernel = cv2.getGaborKernel(
            (SIDE, SIDE), SPREAD, np.pi * step / DIRECTIONS, USUAL_PERIOD, 1, 0
        )
        answer = cv2.filter2D(detail, -1, kernel / np.square(kernel).sum())
        np.copyto(filtered, answer, where=across == step)
    return np.clip(128 + 1.5 * filtered, 0, 255).astype(np.uint8)
