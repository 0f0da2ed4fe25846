"""Decide whose finger a template shows."""

from dataclasses import dataclass
from typing import Literal

from fpedge.recognition.template import Template
from fpedge.store import Record
from fpedge.workflows.roll import Roll

NO_FINGER = "No fingerprint was found. Press the finger flat, or check the image's resolution."
TWO_FINGERS = "The image shows more than one finger. Clean the sensor, and show one finger alone."
WRONG_SCALES = (0.8, 0.9, 1.11, 1.25)
LIKELIEST = 32  # views that a rescaled probe is tried on


@dataclass(frozen=True)
class Verdict:
    result: Literal["match", "no-match", "retry"]
    score: float = 0.0
    record: Record | None = None  # only a match names anyone
    hint: str | None = None


def verify(probe: Template, roll: Roll) -> Verdict:
    if fault := capture_fault(probe):
        return Verdict("retry", hint=fault)
    if not roll.records:
        return Verdict("no-match", hint="Nobody is enrolled. Run `fpedge enroll` first.")
    best, matches = roll.search(probe)
    if not matches:
        hint = _resolution_hint(probe, roll)
        return Verdict("retry" if hint else "no-match", best, hint=hint)
    if not all(record.belongs_to(matches[0].user) for record in matches):
        return Verdict("retry", best, hint="The image matches two people. Show one finger alone.")
    return Verdict("match", best, matches[0])


def capture_fault(template: Template) -> str | None:
    if not len(template.rows):
        return NO_FINGER
    return TWO_FINGERS if template.crowded else None


def _resolution_hint(probe: Template, roll: Roll) -> str | None:
    """A match at another scale is only reported: accepting it would multiply a stranger's odds."""
    score, scale = max((roll.search(probe.scaled(s), LIKELIEST)[0], s) for s in WRONG_SCALES)
    if score < roll.threshold:
        return None
    return (
        f"The image was read at {probe.dpi:g} dpi, but its resolution looks nearer "
        f"{probe.dpi / scale:.0f}. Give the true one with --dpi, or press without sliding."
    )
