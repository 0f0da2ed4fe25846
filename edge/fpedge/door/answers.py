"""Log a judgement, and say what the door may show of it."""

import math
from dataclasses import replace

from fpedge.access.decision import Reason
from fpedge.access.events import Kind
from fpedge.door.attempts import Attempt, Judgement, Outcome
from fpedge.door.recorder import Recorder
from fpedge.fingerprints.verifier import Verdict


class Answers:
    """`granted` is what the log calls a yes."""

    def __init__(self, recorder: Recorder, granted: Kind) -> None:
        self._recorder, self._granted = recorder, granted

    def to(self, judgement: Judgement, where: str) -> Attempt:
        """One that asks for a PIN is logged only when that is given, or given up."""
        verdict, decision = judgement.verdict, judgement.decision
        if not decision:
            if verdict.result == "retry":
                return Attempt("retry", verdict, where)
            self._recorder.note(Kind.UNKNOWN, where)
            return Attempt("unknown", verdict, where)
        if decision.opens:
            self.note(
                self._granted, judgement, where, None if judgement.finger else "number and PIN"
            )
            return Attempt("opened", verdict, where, judgement.person, judgement.output)
        if decision.reason is Reason.NEEDS_PIN:
            return replace(refused("pin", judgement, "Type the PIN.", where), pending=judgement)
        if decision.reason is Reason.SIGNAL_ONLY:
            self.note(Kind.SIGNAL, judgement, where)
            return refused("signal", judgement, "This finger only raises an event.", where)
        return self.deny(judgement, decision.reason, where)

    def deny(self, judgement: Judgement, reason: Reason, where: str) -> Attempt:
        self.note(Kind.DENIED, judgement, where, reason.value)
        attempt = refused("denied", judgement, f"Access is denied: {reason.value}.", where)
        return replace(attempt, reason=reason)

    def raise_any_duress(self, judgement: Judgement | None, where: str) -> None:
        if judgement and judgement.duress:
            self.note(Kind.DURESS, judgement, where)

    def note(self, kind: Kind, judgement: Judgement, where: str, detail: str | None = None) -> None:
        who = judgement.person, judgement.finger
        self._recorder.note(kind, where, *who, detail, judgement.output)


def refused(outcome: Outcome, judgement: Judgement, hint: str, where: str) -> Attempt:
    verdict = replace(judgement.verdict, result="no-match", hint=hint)
    return Attempt(outcome, verdict, where, output=judgement.output)


def paused(outcome: Outcome, seconds: float, where: str) -> Attempt:
    hint = f"Too many attempts failed. Wait {math.ceil(seconds)} seconds."
    return Attempt(outcome, Verdict("retry", hint=hint), where, seconds=seconds)
