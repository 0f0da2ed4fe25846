"""Failures that a user can mend. Each message names the cause and the next step."""

import importlib.util

from fpedge_sensors.errors import ReaderError

TRAINING = ("torch", "onnx", "onnxscript", "sklearn", "imblearn", "skimage", "ai_edge_litert")


class FpedgeError(Exception):
    """Base of every error that fpedge raises on purpose."""


class InputError(FpedgeError, ValueError):
    """An image, array, template, name or setting is not valid."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # the one that is wrong, as JSON names it


class ConflictError(InputError):
    """A name or an id is taken, or what is to be deleted is in use."""


class NotFoundError(InputError):
    """No person, group, schedule or the like has that name."""


class ForbiddenError(FpedgeError):
    """Whoever asks may look after people, but may not run the door."""


class RefusedError(FpedgeError):
    """The door cannot do that as it now is, as in a lockdown."""


class ModelError(FpedgeError):
    """The networks are missing or damaged, or do not fit a template."""


class StoreError(FpedgeError):
    """The store or its key cannot be used."""


class WrongKeyError(StoreError):
    """The key or passphrase does not open the store."""


class BusyError(StoreError):
    """Another command holds the store."""


class LostError(StoreError):
    """An entry of the store fails authentication in both of its files."""


class EnrolmentError(FpedgeError):
    """An enrolment was refused, and the store is unchanged."""


class UnusableCaptureError(EnrolmentError):
    """An impression shows no finger."""


def explain(error: Exception) -> str:
    if isinstance(error, FpedgeError | ReaderError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    return f"unexpected {error!r}. Please report it, as run with FPEDGE_DEBUG=1."


def require_extra(extra: str, what: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules or TRAINING)):
        raise FpedgeError(
            f'{what} needs the {extra} extra. In a clone, run: pip install ".[{extra}]"'
        )
