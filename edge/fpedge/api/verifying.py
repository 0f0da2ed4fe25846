"""Decisions for a program, by the same decider that the door's service uses."""

from collections.abc import Callable
from threading import Lock

from fpedge.access.events import Kind
from fpedge.api.answers import Answer
from fpedge.api.connection import Connection, store_errors
from fpedge.api.readers import ReaderSource, reader_for, wait_for_earlier_finger
from fpedge.door.attempts import Attempt
from fpedge.door.decider import Decider
from fpedge.door.touch import Touch
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.touch import Prompt, show_outcome
from fpedge_sensors import NoFingerError, Reader


class Verifying:
    """`where` is what the log calls this program."""

    def __init__(self, connection: Connection, where: str, learn: bool) -> None:
        self._connection, self._where, self._learn = connection, where, learn
        self._mutex = Lock()
        self._everyone: Decider | None = None

    def image(self, sample: Sample, user: str | None) -> Answer:
        try:
            with store_errors():
                return Answer.of(self._decider(user).image(sample, self._where))
        finally:
            self._connection.writer.write_soon()

    def touch(
        self,
        source: ReaderSource,
        user: str | None,
        timeout: float | None,
        early: Callable[[Answer], object],
    ) -> Answer:
        writer = self._connection.writer
        writer.try_to_write()  # each decider reads the others' failures from the store
        with store_errors():
            decider = self._decider(user)
        with reader_for(self._connection.location, source) as reader:
            try:
                return self._answer(decider, reader, timeout, early)
            finally:
                if reader is not source:  # a service may take it back, and meet this residue
                    writer.try_to_write()
                writer.write_soon()

    def _answer(
        self,
        decider: Decider,
        reader: Reader,
        timeout: float | None,
        early: Callable[[Answer], object],
    ) -> Answer:
        opened: list[Attempt] = []

        def on_opening(attempt: Attempt) -> None:
            opened.append(attempt)
            early(Answer.of(attempt))

        def guide(prompt: Prompt) -> None:
            if prompt.kind == "waiting":
                self._connection.require_open()

        wait_for_earlier_finger(reader, self._connection.require_open)
        touch = Touch(reader, decider, self._where, on_opening)
        try:
            touch.wait(timeout, guide)
        except NoFingerError as error:
            return Answer.for_nobody(str(error))
        attempt = touch.decide() or opened[0]
        show_outcome(reader, accepted=attempt.outcome == "opened")
        return Answer.of(attempt)

    def _decider(self, user: str | None) -> Decider:
        location, recorder = self._connection.location, self._connection.recorder
        if user:
            self._connection.writer.try_to_write()
            return Decider(location, recorder, Kind.VERIFIED, user, self._learn)
        with self._mutex:  # made on first use, so that managing people needs no networks
            if not self._everyone:
                self._everyone = Decider(location, recorder, Kind.VERIFIED, learn=self._learn)
            return self._everyone
