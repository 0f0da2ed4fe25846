"""Fingerprint recognition for a door.

>>> import fpedge
>>> fpedge.compare(fpedge.extract("a.png"), fpedge.extract("b.png"))  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fpedge.errors import (
    EnrolmentError,
    FpedgeError,
    InputError,
    ModelError,
    NotFoundError,
    RefusedError,
    StoreError,
    UnusableCaptureError,
)
from fpedge_sensors.errors import NoFingerError, ReaderError

if TYPE_CHECKING:
    from fpedge.access.events import Event
    from fpedge.access.model import Group, Holiday, Schedule
    from fpedge.admin.door_status import DoorStatus
    from fpedge.api.answers import Answer
    from fpedge.api.guided import GuidedEnrolment, Step
    from fpedge.api.matching import Template, compare, extract, minutiae_record
    from fpedge.api.people import Enrolled, Person
    from fpedge.api.store import Store, open_store

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "DoorStatus",
    "Enrolled",
    "EnrolmentError",
    "Event",
    "FpedgeError",
    "Group",
    "GuidedEnrolment",
    "Holiday",
    "InputError",
    "ModelError",
    "NoFingerError",
    "NotFoundError",
    "Person",
    "ReaderError",
    "RefusedError",
    "Schedule",
    "Step",
    "Store",
    "StoreError",
    "Template",
    "UnusableCaptureError",
    "compare",
    "extract",
    "minutiae_record",
    "open_store",
]

_MODULES = {
    "access.events": ("Event",),
    "access.model": ("Group", "Holiday", "Schedule"),
    "admin.door_status": ("DoorStatus",),
    "api.answers": ("Answer",),
    "api.guided": ("GuidedEnrolment", "Step"),
    "api.matching": ("Template", "compare", "extract", "minutiae_record"),
    "api.people": ("Enrolled", "Person"),
    "api.store": ("Store", "open_store"),
}

if not TYPE_CHECKING:  # or a type checker would pass any misspelt name

    def __getattr__(name: str) -> Any:
        """Numpy and OpenCV load on first use, so that `import fpedge` is cheap."""
        if name == "testing":
            return import_module("fpedge.testing")
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"fpedge.{module}"), name)
                return value
        raise AttributeError(f"module 'fpedge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
