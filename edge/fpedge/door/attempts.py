"""What comes of a touch: as the store judges it, and as the door shows it."""

from dataclasses import dataclass, field
from typing import Literal

from fpedge.access.decision import Decision, Reason
from fpedge.access.model import MAIN, Person
from fpedge.errors import FpedgeError
from fpedge.fingerprints.verifier import TWO_PEOPLE, Verdict
from fpedge.quality.assessment import TWO_FINGERS

Outcome = Literal[
    "opened", "relocked", "signal", "denied", "unknown", "paused", "retry", "pin", "wrong_pin"
]


@dataclass(frozen=True)
class Attempt:
    """What may be shown at the door. Duress looks like any other opening."""

    outcome: Outcome
    verdict: Verdict  # a match only if the door opens
    where: str
    person: Person | None = None  # for whom it opens
    output: str = MAIN
    reason: Reason | None = None  # for which it is denied
    seconds: float = 0.0  # that are left of a pause: the reader's, or after `wrong_pin` the PIN's
    pending: Judgement | None = field(default=None, repr=False)  # of the finger that awaits a `pin`


@dataclass(frozen=True)
class Judgement:
    """All that one state of the store says of a sample."""

    verdict: Verdict
    person: Person | None = None
    decision: Decision | None = None
    toucher: str | None = None  # the record of whoever surely touched, let in or not
    problem: FpedgeError | None = None  # damage that may be why they are refused
    output: str = MAIN

    @property
    def opens(self) -> bool:
        return bool(self.decision and self.decision.opens)

    @property
    def duress(self) -> bool:
        return bool(self.decision and self.decision.duress)

    @property
    def finger(self) -> str | None:
        return self.verdict.record.finger if self.verdict.record else None

    def objection_to(self, early: Judgement) -> str | None:
        """Why this whole frame would not have opened for the finger that its top showed."""
        if self.verdict.hint in (TWO_FINGERS, TWO_PEOPLE):
            return "the whole image shows two fingers"
        if not (self.person and self.decision and early.person):
            return "the whole image does not match"
        if self.person.key != early.person.key:
            return "the whole image shows another person"
        if self.finger != early.finger:
            return "the whole image shows another finger"
        return None if self.decision.opens else self.decision.reason.value
