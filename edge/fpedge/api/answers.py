"""What a store says of a finger."""

from dataclasses import dataclass, replace
from typing import Literal

from fpedge.access.decision import Reason
from fpedge.door.attempts import Attempt, Outcome
from fpedge.fingerprints.verifier import Result, Verdict


@dataclass(frozen=True)
class Answer:
    """It is true only on a match that may enter. Duress looks like any other match."""

    result: Result
    outcome: Outcome | Literal["nobody"]  # why, in more detail
    user: str | None  # these three are None unless it is true
    id: str | None
    finger: str | None
    score: float
    threshold: float | None  # the score that it had to reach
    quality: int  # from 0 to 100
    hint: str | None  # what to tell the person
    needs_pin: bool  # it would have been true with their PIN

    def __bool__(self) -> bool:
        return self.result == "match"

    @classmethod
    def for_nobody(cls, hint: str) -> Answer:
        """No finger came in time."""
        return replace(cls.of(Attempt("retry", Verdict("retry", hint=hint), "")), outcome="nobody")

    @classmethod
    def of(cls, attempt: Attempt) -> Answer:
        verdict = attempt.verdict
        person = attempt.person if verdict.record else None
        return cls(
            result=verdict.result,
            outcome=attempt.outcome,
            user=person.name if person else None,
            id=person.id if person else None,
            finger=verdict.record.finger if verdict.record else None,
            score=float(verdict.score),
            threshold=verdict.threshold,
            quality=verdict.quality.score,
            hint=verdict.hint,
            needs_pin=attempt.reason is Reason.NEEDS_PIN,
        )
