"""Make and compare templates, on the installed networks."""

import time
from functools import lru_cache

from fpedge.errors import InputError
from fpedge.imaging.files import ImageSource, load_scan
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.recognition import extractor
from fpedge.recognition.scoring import Scorer
from fpedge.recognition.standards import minutiae_record
from fpedge.recognition.template import Template

__all__ = ["Template", "compare", "extract", "minutiae_record"]

RECHECK_SECONDS = 0.002  # finding the networks in use takes a fifth as long as a comparison


def extract(image: ImageSource, dpi: float | None = None) -> Template:
    """The template of an image: a path, bytes, a file object, a Pillow image or a uint8 array.

    Without `dpi`, a file's own resolution is used if plausible, and otherwise 500.
    An image with no finger in it gives an empty template, which scores 0.
    """
    return extractor.extract(load_scan(image, dpi), current_networks()).template


def compare(a: Template, b: Template) -> float:
    """-10 log10 of the chance that two different fingers look this alike: 40 is 1 in 10,000."""
    if not (isinstance(a, Template) and isinstance(b, Template)):
        raise InputError("compare takes two templates. Make them with fpedge.extract().")
    return _scorer(time.monotonic() // RECHECK_SECONDS, a.generation, b.generation).between(a, b)


@lru_cache(maxsize=4)
def _scorer(_moment: float, *generations: str) -> Scorer:
    """Looked up anew each moment, so that it follows `fpedge model install`."""
    (manifest := current_manifest()).require_own(generations)
    return manifest.scorer
