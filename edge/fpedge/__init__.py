"""Fingerprint recognition for a door.

>>> import fpedge
>>> fpedge.compare(fpedge.extract("a.png"), fpedge.extract("b.png"))  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fpedge.errors import FpedgeError, InputError, ModelError, StoreError

if TYPE_CHECKING:
    from fpedge.api import Template, compare, extract, minutiae_record

__version__ = "0.1.0"
__all__ = [
    "FpedgeError",
    "InputError",
    "ModelError",
    "StoreError",
    "Template",
    "compare",
    "extract",
    "minutiae_record",
]


def __getattr__(name: str) -> Any:
    """Numpy and OpenCV load on first use, so that `import fpedge` is cheap."""
    if name not in __all__:
        raise AttributeError(f"module 'fpedge' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module("fpedge.api"), name)
    return value
