"""The public functions, on the installed networks."""

from functools import cache

from fpedge.errors import InputError
from fpedge.imaging.files import ImageSource, load_scan
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.recognition import extractor
from fpedge.recognition.scoring import Scorer
from fpedge.recognition.standards import minutiae_record
from fpedge.recognition.template import Template

__all__ = ["Template", "compare", "extract", "minutiae_record"]


def extract(image: ImageSource, dpi: float | None = None) -> Template:
    """The template of an image file, or of a 2-D uint8 array.

    Without `dpi`, a file's own resolution is used if plausible, and otherwise 500.
    An image with no finger in it gives an empty template, which scores 0.
    """
    return extractor.extract(load_scan(image, dpi), current_networks()).template


def compare(a: Template, b: Template) -> float:
    """-10 log10 of the chance that two different fingers look this alike: 40 is 1 in 10,000."""
    if not (isinstance(a, Template) and isinstance(b, Template)):
        raise InputError("compare takes two templates. Make them with fpedge.extract().")
    return _scorer(a.generation, b.generation).between(a, b)


@cache  # finding the networks in use would take a third as long as a comparison
def _scorer(*generations: str) -> Scorer:
    (manifest := current_manifest()).require_own(generations)
    return manifest.scorer
