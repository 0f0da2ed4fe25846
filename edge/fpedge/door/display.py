"""What the display at the door shows. It speaks to visitors, so it gives no internal reason."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from fpedge.access.modes import Mode
from fpedge.door.attempts import Attempt
from fpedge.door.display_advice import ARROWS, advice_in, reason_for
from fpedge.door.display_advice import EnrolmentStopped as EnrolmentStopped
from fpedge.door.display_texts import ENGLISH, Catalogue, Text
from fpedge.door.keypad import Prompt as Asked
from fpedge.fingerprints.touch import Prompt

SHOWN_SECONDS = 4.0
ENDING_SECONDS = 8.0  # for how an enrolment ended, which takes longer to read
MOST_SECONDS = 90  # of a wait; a longer one is given in minutes
STEPS = {"place": Text.TOUCH_NOW, "receiving": Text.HOLD_STILL, "lift": Text.LIFT}


@dataclass(frozen=True)
class Message:
    mood: Literal["idle", "good", "again", "bad"]
    title: str
    hint: str = ""
    symbol: str = "finger"  # which picture, if any
    note: str = ""  # in smaller letters
    typed: int | None = None  # how many digits, while some are asked for
    covered: float | None = None  # the share of the finger that an enrolment has seen
    label: str = ""  # `typed` or `covered`, in words
    offers_keys: bool = True  # the keypad and the bell, where the display has them
    unnamed: str = ""  # in place of a title that names someone, for whoever may not learn that


@dataclass(frozen=True)
class _Enrolment:
    name: str = ""
    step: Text | None = None
    advice: Text | None = None
    covered: float | None = None


class Display:
    """Keeps what has just happened for a few seconds, and otherwise shows how the door is."""

    def __init__(
        self, language: str = ENGLISH, has_keypad: bool = False, has_bell: bool = False
    ) -> None:
        self.say = Catalogue(language)
        self._has_keypad = has_keypad
        self._where_to_turn = self.say(Text.RING if has_bell else Text.ASK)
        self._shown: tuple[Callable[[], Message], float] | None = None  # and until when
        self._paused_until = 0.0
        self._enrolment = _Enrolment()
        self._asked: Asked | None = None

    def message(
        self, mode: Mode, enrolling: str | None, reader_works: bool, asked: Asked | None
    ) -> Message:
        """What to show just now. `enrolling` is whose finger a reader is lent for."""
        if asked and asked != self._asked:  # someone is typing, and has read what was shown
            self._shown = None
        self._asked = asked
        if (shown := self._shown) and time.monotonic() < shown[1]:
            return shown[0]()
        if enrolling:
            return self._enrolling(enrolling)
        if asked:
            return self._asking(asked)
        return self._at_rest(mode, reader_works)

    def show_attempt(self, attempt: Attempt) -> None:
        say, until = self.say, time.monotonic() + attempt.seconds
        if attempt.outcome == "pin":  # the keypad's prompt says it
            self._shown = None
        elif attempt.outcome == "opened":
            name = attempt.person.name if attempt.person else None
            title = say(Text.WELCOME, name=name) if name else say(Text.COME_IN)
            self.show(Message("good", title, symbol="good", unnamed=say(Text.WELCOME_UNNAMED)))
        elif attempt.seconds:
            if attempt.outcome in ("paused", "unknown"):
                self._paused_until = until
            seconds = min(attempt.seconds, SHOWN_SECONDS)
            self._shown = lambda: self._waiting(until), time.monotonic() + seconds
        else:
            self.show(self._answer_to(attempt))

    def show_fault(self) -> None:
        self.show(self._out_of_order())

    def show_bell(self) -> None:
        self.show(Message("idle", self.say(Text.RUNG), self.say(Text.WAIT_HERE), "bell"))

    def show_enrolment(self, name: str, prompt: Prompt | None = None) -> None:
        """With no prompt, it begins."""
        so_far = self._enrolment if prompt and self._enrolment.name == name else _Enrolment(name)
        if prompt and prompt.kind in STEPS:
            so_far = replace(so_far, step=STEPS[prompt.kind])
        elif prompt and prompt.quality:
            advice = advice_in(prompt.quality.hint)
            if prompt.quality.usable:  # then it lay off the middle because it was asked to
                advice = advice_in(prompt.advice) or advice
            so_far = replace(so_far, advice=advice, covered=min(prompt.coverage, 1))
        self._enrolment, self._shown = so_far, None

    def end_enrolment(self, name: str, error: Exception | None) -> None:
        say, self._enrolment = self.say, _Enrolment()
        if error:
            title, hint = say(Text.NOT_ENROLLED, name=name), say(reason_for(error))
            ending = Message("bad", title, hint, "refused", unnamed=say(Text.NOT_ENROLLED_UNNAMED))
        else:
            title, hint = say(Text.ENROLLED, name=name), say(Text.TRY_IT)
            ending = Message("good", title, hint, "good", unnamed=say(Text.DONE))
        self.show(replace(ending, offers_keys=False), ENDING_SECONDS)

    def show(self, message: Message, seconds: float = SHOWN_SECONDS) -> None:
        self._shown = lambda: message, time.monotonic() + seconds

    def _answer_to(self, attempt: Attempt) -> Message:
        say, verdict = self.say, attempt.verdict
        advice = Text.PRESS_FLAT if verdict.misread else advice_in(verdict.hint)
        match attempt.outcome:
            case "signal":
                return Message("good", say(Text.DONE), symbol="good")
            case "retry":
                return Message("again", say(Text.TRY_AGAIN), say(advice or Text.LIFT_AND_TOUCH))
            case "relocked":
                return Message("bad", say(Text.TRY_AGAIN), say(Text.ONE_FINGER))
            case "unknown":
                hint = say(advice or Text.ANOTHER_TOUCH)
                return Message("bad", say(Text.NOT_RECOGNISED), hint, "refused")
            case "wrong_pin":
                return Message("bad", say(Text.WRONG_PIN), say(Text.START_AGAIN), "refused")
            case "paused":
                return Message("bad", say(Text.WAIT), symbol="wait")
            case _:
                return Message("bad", say(Text.NOT_NOW), self._where_to_turn, "refused")

    def _at_rest(self, mode: Mode, reader_works: bool) -> Message:
        say = self.say
        or_type = say(Text.OR_TYPE) if self._has_keypad else ""
        if mode == "held":
            return Message("good", say(Text.OPEN), say(Text.COME_IN), "open")
        if not reader_works:
            return replace(self._out_of_order(), note=or_type)
        if time.monotonic() < self._paused_until:
            return self._waiting(self._paused_until)
        if mode == "lockdown":
            return Message("bad", say(Text.LOCKED_DOWN), say(Text.NO_ENTRY), "locked")
        return Message("idle", say(Text.TOUCH), or_type)

    def _waiting(self, until: float) -> Message:
        seconds = max(math.ceil(until - time.monotonic()), 1)
        hint = self.say(Text.WAIT_SECONDS, seconds=seconds)
        if seconds > MOST_SECONDS:
            hint = self.say(Text.WAIT_MINUTES, minutes=math.ceil(seconds / 60))
        return Message("bad", self.say(Text.WAIT), hint, "wait")

    def _out_of_order(self) -> Message:
        return Message("bad", self.say(Text.OUT_OF_ORDER), self.say(Text.USE_KEY), "fault")

    def _asking(self, asked: Asked) -> Message:
        say = self.say
        title = say(Text.TYPE_PIN if asked.asks == "pin" else Text.TYPE_NUMBER)
        label = say(Text.TYPED, count=asked.typed)
        return Message("idle", title, say(Text.THEN_ENTER), "", typed=asked.typed, label=label)

    def _enrolling(self, name: str) -> Message:
        """Whoever else comes to the door must see that their touch would not open it."""
        say = self.say
        so_far = self._enrolment if self._enrolment.name == name else _Enrolment(name)
        advice = None if so_far.step is Text.HOLD_STILL else so_far.advice
        return Message(
            "again",
            say(Text.ENROLLING, name=name),
            " ".join(say(text) for text in (so_far.step, advice) if text),
            ARROWS.get(advice, "finger") if advice else "finger",
            note=say(Text.OTHERS_WAIT),
            covered=so_far.covered,
            label=say(Text.COVERED, percent=round(100 * (so_far.covered or 0))),
            offers_keys=False,
            unnamed=say(Text.ENROLLING_UNNAMED),
        )
