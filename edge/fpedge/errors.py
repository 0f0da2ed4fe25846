"""Failures that a user can mend. Each message names the cause and the next step."""


class FpedgeError(Exception):
    """Base of every error that fpedge raises on purpose."""


class InputError(FpedgeError, ValueError):
    """An image, array, template, name or setting is not valid."""


class ModelError(FpedgeError):
    """The networks are missing or damaged, or do not fit a template."""


class StoreError(FpedgeError):
    """The store or its key cannot be used."""


class LostError(StoreError):
    """An entry of the store fails authentication in both of its files."""


class EnrolmentError(FpedgeError):
    """An enrolment was refused, and the store is unchanged."""


class UnusableCaptureError(EnrolmentError):
    """An impression shows no finger."""
