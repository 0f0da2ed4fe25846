"""Fingerprint readers, behind one interface.

>>> with open_reader() as reader:  # doctest: +SKIP
...     capture = reader.capture()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fpedge_sensors.errors import NoFingerError, ReaderError

if TYPE_CHECKING:
    from fpedge_sensors.opening import Capture, Reader, find_readers, open_reader

__all__ = ["Capture", "NoFingerError", "Reader", "ReaderError", "find_readers", "open_reader"]


def __getattr__(name: str) -> Any:
    """Numpy and the drivers load on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'fpedge_sensors' has no attribute {name!r}")
    return getattr(import_module("fpedge_sensors.opening"), name)
