"""The one driver of the lock, the lights and the buzzer. Everything else sends it requests."""

from threading import Lock

from fpedge.access.events import Kind
from fpedge.door.attempts import Outcome
from fpedge.door.outputs import Outputs
from fpedge.door.recorder import Recorder


class Controller:
    """Its methods may be called from any thread."""

    def __init__(self, outputs: Outputs, recorder: Recorder) -> None:
        self._outputs, self._recorder, self._door = outputs, recorder, outputs.config.name
        self._mutex, self._opened_by = Lock(), ""  # where the last opening was asked for
        outputs.on_exit_button(lambda: self.open_for("exit button"))

    def answer(self, outcome: Outcome, where: str) -> None:
        """Act on a touch, which the decider has logged."""
        with self._mutex:
            if outcome == "opened":
                self._opened_by = where
                self._outputs.unlock()
            elif outcome == "relocked" and self._opened_by == where:  # not on someone leaving
                self._outputs.lock()
        self._outputs.show(outcome)

    def open_for(self, reason: str) -> None:
        """Open with no finger."""
        self.answer("opened", "")
        self._recorder.note(Kind.OPENED, self._door, detail=reason)

    def watch_contact(self) -> None:
        """Sound the buzzer, once, if the door has stood open for too long."""
        if self._outputs.newly_held_open():
            self._outputs.show("held_open")
            self._recorder.note(Kind.HELD_OPEN, self._door)

    def is_unlocked(self) -> bool:
        return self._outputs.is_unlocked()

    def is_ajar(self) -> bool | None:
        """None if the door has no contact."""
        return self._outputs.is_ajar()
