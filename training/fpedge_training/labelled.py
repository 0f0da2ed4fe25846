"""Prints labelled with a person and their sex, for the privacy audit and for erasure alone."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats, Grey, Integers
from fpedge.errors import InputError
from fpedge.imaging.files import load_scan
from fpedge.imaging.folders import images_in
from fpedge.imaging.scan import Scan
from fpedge.recognition.finger_names import clean_finger
from fpedge.recognition.spacing import USUAL_PERIOD

ARRAYS = ("image", "person", "sex", "finger")
FRAME = 4  # pixels on each side, which are cut off
SIDE = 96  # of the pictures that networks are given
SAME = 0.9  # the correlation from which two pictures are one
FEWEST = 6  # people of each sex


@dataclass(frozen=True)
class Labelled:
    images: list[Grey]
    pictures: Floats  # all of one size, from -1 to 1
    people: Integers
    female: Integers
    fingers: Integers  # as text
    duplicates: int  # that were left out
    enlarge: float

    def scan(self, number: int) -> Scan:
        zoom = self.enlarge
        return load_scan(cv2.resize(self.images[number], None, None, zoom, zoom, cv2.INTER_CUBIC))


def read_labelled(path: Path, most_people: int, enlarge: float | None) -> Labelled:
    try:
        images, *columns = _from_folder(path) if path.is_dir() else _from_arrays(path)
        people, sexes, fingers = (np.asarray(one).astype(str) for one in columns)
        initials = np.char.upper(np.char.strip(sexes)).astype("U1")
        if len({len(images), *map(len, columns)}) > 1 or not set(initials) <= {"F", "M"}:
            raise ValueError("each image needs a person, a finger and a sex of F or M")
    except Exception as error:  # archives report damage as almost any exception
        raise InputError(f"{path}: {error}. See `fpedge train study privacy --help`.") from error
    people, female = np.unique(people, return_inverse=True)[1], (initials == "F").astype(int)
    # Women and men in turn, so that a small limit keeps both.
    turns = np.zeros(people.max() + 1)
    for sex in (0, 1):
        own = np.unique(people[female == sex])
        turns[own] = np.arange(len(own))
    wanted = np.flatnonzero(np.isin(people, np.argsort(turns, kind="stable")[:most_people]))
    images = [images[number][FRAME:-FRAME, FRAME:-FRAME] for number in wanted]
    sized = [cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for image in images]
    pictures = np.array(sized, np.float32) / 127.5 - 1
    single = ~_duplicated(pictures)
    kept, images = wanted[single], [images[number] for number in np.flatnonzero(single)]
    if min(len(set(people[kept][female[kept] == sex])) for sex in (0, 1)) < FEWEST:
        raise InputError(f"{path} has too few people. Give {FEWEST} or more of each sex.")
    enlarge = enlarge or USUAL_PERIOD / float(np.median([_period(one) for one in images[:200]]))
    return Labelled(
        images,
        pictures[single],
        people[kept],
        female[kept],
        fingers[kept],
        int((~single).sum()),
        enlarge,
    )


def _from_arrays(path: Path) -> list[Any]:
    with np.load(path) as arrays:
        found = [arrays[name] for name in ARRAYS]
    if found[0].ndim != 3 or found[0].dtype != np.uint8 or min(found[0].shape[1:]) < 8 * FRAME:
        raise ValueError("`image` must be N pictures of uint8")
    return found


def _from_folder(folder: Path) -> list[Any]:
    rows = []
    for path in images_in(folder):
        person, sex, finger = re.split("_+", path.stem, maxsplit=2)
        finger = clean_finger(re.sub(r"([\s_-]finger)?([\s_-]\d+)?$", "", finger))
        rows.append((load_scan(path, 500).pixels, person, sex, finger))
    return list(map(list, zip(*rows, strict=True)))


def _duplicated(pictures: Floats) -> Flags:
    """Every copy goes, since it is not known whose it is. Only detail is compared."""
    detail = np.array([one - cv2.blur(one, (5, 5)) for one in pictures]).reshape(len(pictures), -1)
    detail /= np.linalg.norm(detail, axis=1, keepdims=True) + 1e-9
    parts = np.array_split(detail, len(detail) // 1000 + 1)
    return np.concatenate([(part @ detail.T > SAME).sum(axis=1) > 1 for part in parts])


def _period(image: Grey) -> float:
    """Where the power lies, once the shading is discounted."""
    power = np.abs(np.fft.fft2(image - image.mean())) ** 2
    frequency = np.hypot(np.fft.fftfreq(image.shape[1]), np.fft.fftfreq(image.shape[0])[:, None])
    rings = np.bincount((frequency * 100).astype(int).ravel(), (power * frequency).ravel())
    return 100 / (5.5 + rings[5:50].argmax())
