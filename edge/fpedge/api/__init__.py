"""The Python API. Programs import its names from `fpedge`, which loads each on first use."""

from fpedge.api.matching import Template, compare, extract, minutiae_record

__all__ = ["Template", "compare", "extract", "minutiae_record"]
