"""What the display at the door shows."""

import time
from dataclasses import dataclass

from fpedge.door.attempts import Attempt
from fpedge.quality.assessment import NO_FINGER

SHOWN_SECONDS = 4.0
NO_SLIDING = "Press the finger flat, without sliding."
TITLES = {
    "signal": "Done",
    "denied": "Not now",
    "unknown": "Not recognised",
    "paused": "Please wait",
    "retry": "Try again",
    "relocked": "Try again",
}


@dataclass(frozen=True)
class Message:
    mood: str  # idle, good, again or bad
    title: str
    hint: str = ""


IDLE = Message("idle", "Touch the sensor")
OUT_OF_ORDER = Message("bad", "Out of order", "Use your key.")


def enrolling(name: str, prompt: str = "") -> Message:
    """Whoever else comes to the door must see that their touch would not open it."""
    return Message("again", f"Enrolling {name}", prompt or "Everyone else: please wait.")


class Display:
    """Keeps each message for a few seconds."""

    def __init__(self) -> None:
        self._shown = IDLE, 0.0

    def show(self, message: Message) -> None:
        self._shown = message, time.monotonic() + SHOWN_SECONDS

    def show_attempt(self, attempt: Attempt) -> None:
        if attempt.person:
            self.show(Message("good", f"Welcome, {attempt.person.name}"))
            return
        mood = {"retry": "again", "signal": "good"}.get(attempt.outcome, "bad")
        hint = (attempt.verdict.hint or "").replace(NO_FINGER, NO_SLIDING)
        if attempt.verdict.misread:  # a reader's resolution is not for a visitor to set
            hint = NO_SLIDING
        self.show(Message(mood, TITLES[attempt.outcome], hint))

    def now(self, otherwise: Message) -> Message:
        message, until = self._shown
        return message if time.monotonic() < until else otherwise
