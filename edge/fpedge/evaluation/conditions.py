"""Make a set harder, as a smaller sensor, a child's finger or a careless touch would."""

from dataclasses import dataclass

import cv2
import numpy as np

from fpedge.arrays import Grey
from fpedge.evaluation.gabor import enhance
from fpedge.imaging.files import load_scan
from fpedge.imaging.scan import Scan
from fpedge_sensors.simulators import MODELS


@dataclass(frozen=True)
class Conditions:
    scale: float = 1.0
    rotate: float = 0.0  # each image turns by a random angle of up to these degrees either way
    crop: int | None = None  # pixels a side, round the centre of the print
    off_centre: float = 0.0  # pixels that each crop is moved, in a random direction
    bits: int = 8
    shift: float = 0.0  # each image moves in its frame by up to these pixels, across and down
    gabor: bool = False
    reader: str | None = None  # a simulated model, through whose window each image is seen

    def apply(self, scan: Scan, seed: int) -> Scan:
        if self == AS_TAKEN:
            return scan
        angle, bearing, across, down = np.random.default_rng(seed).uniform(-1, 1, 4)
        image = scan.pixels
        if self.scale != 1:
            method = cv2.INTER_AREA if self.scale < 1 else cv2.INTER_CUBIC
            size = [max(round(side * self.scale), 1) for side in image.shape[::-1]]
            image = cv2.resize(image, size, interpolation=method)
        if self.shift:
            move = np.array(
                [[1, 0, round(across * self.shift)], [0, 1, round(down * self.shift)]], float
            )
            image = cv2.warpAffine(image, move, image.shape[::-1], borderValue=(_rim(image),))
        if self.rotate:
            image = _turned(image, angle * self.rotate)
        if self.gabor:
            image = enhance(image)
        if self.crop:
            centre = _centre(image) + self.off_centre * np.exp(1j * np.pi * bearing)
            image = _cropped(image, centre, self.crop)
        if self.reader:
            return load_scan(MODELS[self.reader].frame_of(image), MODELS[self.reader].DPI)
        dropped = 8 - self.bits
        return load_scan((image >> dropped) * (255 // (255 >> dropped)))


AS_TAKEN = Conditions()
SMALL_SENSOR = Conditions(crop=192, bits=4)  # an R503


def _turned(image: Grey, degrees: float) -> Grey:
    """On a canvas that loses no corner, filled with the shade of the image's rim."""
    middle = np.array(image.shape[::-1]) / 2
    move = cv2.getRotationMatrix2D(middle.tolist(), degrees, 1)
    reach = np.abs(move[:, :2]) @ middle
    move[:, 2] += reach - middle
    size = np.ceil(2 * reach).astype(int).tolist()
    return cv2.warpAffine(image, move, size, flags=cv2.INTER_CUBIC, borderValue=(_rim(image),))


def _rim(image: Grey) -> float:
    return float(np.median(np.r_[image[0], image[-1], image[:, 0], image[:, -1]]))


def _centre(image: Grey) -> complex:
    """The centroid of where the image has detail. No network is asked, so models compare fairly."""
    detail = cv2.blur(cv2.absdiff(image, cv2.blur(image, (9, 9))), (25, 25))
    _, busy = cv2.threshold(detail, 0, 1, cv2.THRESH_OTSU)
    row, column = np.argwhere(busy >= busy.max()).mean(axis=0)
    return complex(column, row)


def _cropped(image: Grey, centre: complex, side: int) -> Grey:
    top, left = (
        max(min(round(middle - side / 2), length - side), 0)
        for middle, length in zip((centre.imag, centre.real), image.shape, strict=True)
    )
    return image[top : top + side, left : left + side]
