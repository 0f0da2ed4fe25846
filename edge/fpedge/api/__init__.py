"""The Python API. Programs import its names from `fpedge`, which loads each on first use."""

import logging

from fpedge.api.matching import Template, compare, extract, minutiae_record

__all__ = ["Template", "compare", "extract", "minutiae_record"]

# Otherwise Python prints warnings for a program that has set up no logging.
logging.getLogger("fpedge").addHandler(logging.NullHandler())
