"""Decide whose finger a template shows."""

from dataclasses import dataclass
from typing import Literal

from fpedge.recognition.template import Template
from fpedge.store import Record
from fpedge.workflows.roll import Roll

NO_FINGER = "No fingerprint was found. Press the finger flat, or check the image's resolution."


@dataclass(frozen=True)
class Verdict:
    result: Literal["match", "no-match", "retry"]
    score: float = 0.0
    record: Record | None = None  # only a match names anyone
    hint: str | None = None


def verify(probe: Template, roll: Roll) -> Verdict:
    if not len(probe.rows):
        return Verdict("retry", hint=NO_FINGER)
    if not roll.records:
        return Verdict("no-match", hint="Nobody is enrolled. Run `fpedge enroll` first.")
    best, matches = roll.search(probe)
    if not matches:
        return Verdict("no-match", best)
    if not all(record.belongs_to(matches[0].user) for record in matches):
        return Verdict("retry", best, hint="The image matches two people. Show one finger alone.")
    return Verdict("match", best, matches[0])
