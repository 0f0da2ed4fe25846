"""The images that a program gives for an enrolment."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from fpedge.errors import InputError
from fpedge.fingerprints.enrol import MOST_IMPRESSIONS, require_count
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.files import ImageSource


def read_samples(
    images: Iterable[ImageSource] | ImageSource, dpi: float | None
) -> dict[str, Sample]:
    """By what an error should call each: its path, or else its place among the images."""
    given: Any = [images] if _is_one_image(images) else images
    samples = {}
    for number, image in enumerate(islice(given, MOST_IMPRESSIONS + 1), 1):
        if number > MOST_IMPRESSIONS:
            raise InputError(f"too many impressions were given. Give 1 to {MOST_IMPRESSIONS}.")
        if isinstance(image, str | os.PathLike):
            samples[os.fsdecode(image)] = Sample.read(image, dpi)
            continue
        try:
            samples[f"image {number}"] = Sample.read(image, dpi)
        except InputError as error:
            raise InputError(f"image {number}: {error}") from error
    require_count(len(samples))
    return samples


def _is_one_image(images: object) -> bool:
    """A path, bytes, a file and an array can each be iterated too."""
    if isinstance(images, np.ndarray):
        return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
    is_iterable_image = isinstance(images, str | bytes | bytearray | memoryview)
    return is_iterable_image or hasattr(images, "read") or not isinstance(images, Iterable)
