"""Decisions for a program, by the same decider that the door's service uses."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

from fpedge.access.events import Kind
from fpedge.api import arguments
from fpedge.api.answers import Answer
from fpedge.api.connection import Connection, store_errors
from fpedge.api.readers import ReaderSource, reader_for, wait_for_earlier_finger
from fpedge.door.attempts import Attempt
from fpedge.door.decider import Decider
from fpedge.door.keypad import LONGEST_SECONDS
from fpedge.door.touch import Touch
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.touch import Prompt, show_outcome
from fpedge_sensors import NoFingerError, Reader

type PinSource = str | Callable[[], str | None] | None


@dataclass(frozen=True)
class TouchRequest:
    user: str | None
    pin: PinSource
    output: str
    timeout: float | None
    early: Callable[[Answer], object]


class Verifying:
    """`where` is what the log calls this program."""

    def __init__(self, connection: Connection, where: str, learn: bool) -> None:
        self._connection, self._where, self._learn = connection, where, learn
        self._mutex = Lock()
        self._everyone: Decider | None = None

    def image(self, sample: Sample, user: str | None, pin: str | None, output: str) -> Answer:
        try:
            with store_errors():
                return Answer.of(self._decider(user).image(sample, self._where, pin, output))
        finally:
            self._connection.writer.write_soon()

    def touch(self, source: ReaderSource, request: TouchRequest) -> Answer:
        writer = self._connection.writer
        with store_errors():
            decider = self._decider(request.user)
        with reader_for(self._connection.location, source) as reader:
            try:
                return self._answer(decider, reader, request)
            finally:
                if reader is not source:  # a service may take it back, and meet this residue
                    writer.try_to_write()
                writer.write_soon()

    def _answer(self, decider: Decider, reader: Reader, request: TouchRequest) -> Answer:
        def opened(attempt: Attempt) -> None:
            request.early(Answer.of(attempt))

        def guide(prompt: Prompt) -> None:
            if prompt.kind == "waiting":
                self._connection.require_open()

        wait_for_earlier_finger(reader, self._connection.require_open)
        touch = Touch(reader, decider, self._where, opened, request.output)
        try:
            touch.wait(request.timeout, guide)
        except NoFingerError as error:
            return Answer.for_nobody(str(error))
        attempt = touch.decide() or touch.early
        assert attempt
        if attempt.pending:
            self._connection.writer.write_soon()  # an alarm of duress must not wait for the PIN
            attempt = _with_pin(decider, attempt, request.pin)
        show_outcome(reader, accepted=attempt.outcome == "opened")
        return Answer.of(attempt)

    def _decider(self, user: str | None) -> Decider:
        with self._mutex:  # made on first use, so that managing people needs no networks
            if not self._everyone:
                location, recorder = self._connection.location, self._connection.recorder
                self._everyone = Decider(location, recorder, Kind.VERIFIED, learn=self._learn)
        return self._everyone.variant(user, self._learn) if user else self._everyone


def _with_pin(decider: Decider, attempt: Attempt, source: PinSource) -> Attempt:
    began = time.monotonic()
    try:
        pin = arguments.optional(arguments.text, source() if callable(source) else source)
    except BaseException:
        decider.enter_pin(attempt, None)  # so that the log has the touch
        raise
    is_late = time.monotonic() - began > LONGEST_SECONDS  # whoever touched may have gone
    return decider.enter_pin(attempt, None if is_late else pin)
