"""What the display at the door shows."""

import time
from dataclasses import dataclass

from fpedge.door.gate import Decision
from fpedge.quality.assessment import NO_FINGER

SHOWN_SECONDS = 4.0
NO_SLIDING = "Press the finger flat, without sliding."
TITLES = {
    "signal": "Done",
    "denied": "Not now",
    "unknown": "Not recognised",
    "paused": "Please wait",
    "retry": "Try again",
}


@dataclass(frozen=True)
class Message:
    mood: str  # idle, good, again or bad
    title: str
    hint: str = ""


IDLE = Message("idle", "Touch the sensor")
OUT_OF_ORDER = Message("bad", "Out of order", "Use your key.")


class Screen:
    def __init__(self) -> None:
        self._shown = IDLE, 0.0

    def show(self, message: Message) -> None:
        self._shown = message, time.monotonic() + SHOWN_SECONDS

    def show_decision(self, decision: Decision) -> None:
        record, hint = decision.verdict.record, decision.verdict.hint or ""
        if record:
            self.show(Message("good", f"Welcome, {record.user}"))
        else:
            mood = {"retry": "again", "signal": "good"}.get(decision.outcome, "bad")
            # A reader's resolution is not for a visitor to set.
            hint = NO_SLIDING if decision.verdict.misread else hint.replace(NO_FINGER, NO_SLIDING)
            self.show(Message(mood, TITLES[decision.outcome], hint))

    def now(self, working: bool) -> Message:
        message, until = self._shown
        return message if time.monotonic() < until else IDLE if working else OUT_OF_ORDER
