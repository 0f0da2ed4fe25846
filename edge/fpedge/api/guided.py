"""An enrolment at a reader, as steps for a program to draw."""

import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Condition, Thread
from typing import Literal, Self

from fpedge.api.people import Enrolled
from fpedge.errors import EnrolmentError
from fpedge.fingerprints.touch import Guide, Prompt


@dataclass(frozen=True)
class Step:
    """What to show now. Each step repeats the figures of the one before, until they change."""

    kind: Literal["place", "waiting", "lift", "receiving", "hint", "done"]
    message: str = ""  # for the person at the reader
    hint: str | None = None  # about the last touch, and where to place the next
    quality: int | None = None  # of the last touch, from 0 to 100
    coverage: float = 0.0  # the share of a usual finger pad that the touches have shown
    progress: float = 0.0  # of the whole enrolment, from 0 to 1
    received: float = 0.0  # the share of this touch's image that has arrived


class GuidedEnrolment:
    """An iterator of steps. The finger is saved only if the program takes every one of them."""

    def __init__(self, enrol: Callable[[Guide], Enrolled], timeout: float) -> None:
        self._run = _Run(enrol, timeout)
        weakref.finalize(self, self._run.abandon)

    @property
    def enrolled(self) -> Enrolled | None:
        """None until the step `done`."""
        return self._run.enrolled

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Step:
        try:
            return self._run.next_step()
        except KeyboardInterrupt:
            self._run.abandon()
            raise

    def cancel(self) -> None:
        """Stop, from any thread, and return once the reader has been given back."""
        self._run.abandon()
        self._run.join()

    def close(self) -> None:
        """As `cancel`, under the name that generators have for it."""
        self.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


class _Cancelled(Exception):
    """The program no longer wants the enrolment."""


class _Run:
    """The enrolment's own thread, since an image arrives whether or not the program is ready.

    It holds no reference to the iterator, so that a dropped one is collected and stops it.
    """

    def __init__(self, enrol: Callable[[Guide], Enrolled], timeout: float) -> None:
        self._enrol, self._timeout = enrol, timeout
        self._thread = Thread(target=self._work, name="fpedge enrolment", daemon=True)
        self._changed = Condition()
        self._steps, self._last = deque[Step](), Step("waiting")
        self._is_asked = self._is_cancelled = self._has_ended = False
        self._last_taken = 0.0
        self._error: Exception | None = None
        self.enrolled: Enrolled | None = None

    def next_step(self) -> Step:
        with self._changed:
            if not (self._thread.ident or self._is_cancelled):
                self._thread.start()
            self._is_asked = True
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: self._steps or self._has_ended or self._is_cancelled)
            finally:
                self._is_asked, self._last_taken = False, time.monotonic()
            if self._is_cancelled:
                raise StopIteration
            if self._steps:
                return self._steps.popleft()
            error, self._error = self._error, None
        raise error or StopIteration

    def abandon(self) -> None:
        with self._changed:
            self._is_cancelled = True
            self._changed.notify_all()

    def join(self) -> None:
        if self._thread.ident:
            self._thread.join()

    def _work(self) -> None:
        try:
            with suppress(_Cancelled):
                self.enrolled = enrolled = self._enrol(self._guide)
                words = f"Enrolled the {enrolled.finger} of {enrolled.person.name}."
                self._add(replace(self._last, kind="done", message=words, hint=None, progress=1.0))
        except Exception as error:
            self._error = error
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _guide(self, prompt: Prompt) -> None:
        if step := _step_after(self._last, prompt):
            self._add(step)
        if prompt.kind in ("lift", "receiving"):  # stopping now would leave half an image unread
            return
        with self._changed:
            is_present = self._is_asked or time.monotonic() - self._last_taken < self._timeout
            # No touch is taken and nothing is saved unless the program has seen all before it.
            if prompt.kind in ("place", "finished"):
                is_present = self._changed.wait_for(self._is_answered, self._timeout)
            if self._is_cancelled:
                raise _Cancelled
            if not is_present:
                self._steps.clear()
                raise EnrolmentError(
                    f"no step was taken for {self._timeout:g} seconds, so nothing was enrolled. "
                    "Start again."
                )

    def _is_answered(self) -> bool:
        return self._is_cancelled or (self._is_asked and not self._steps)

    def _add(self, step: Step) -> None:
        with self._changed:
            waiting = self._steps[-1].kind if self._steps else None
            if waiting == step.kind and waiting in ("waiting", "receiving"):
                self._steps.pop()  # a slow screen is shown only the latest
            self._steps.append(step)
            self._last = step
            self._changed.notify_all()


def _step_after(last: Step, prompt: Prompt) -> Step | None:
    match prompt.kind:
        case "place" | "lift":
            return replace(last, kind=prompt.kind, message=prompt.instruction, received=0.0)
        case "waiting":
            return replace(last, kind="waiting")
        case "receiving":
            return replace(last, kind="receiving", received=prompt.done)
        case "judged" if prompt.quality:
            hint = f"{prompt.quality.hint or ''} {prompt.advice}".strip() or None
            score = prompt.quality.score
            return Step("hint", hint or last.message, hint, score, prompt.coverage, prompt.done)
    return None
