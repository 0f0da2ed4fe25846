"""Enrolments that a page or a program starts, and that run at one of the door's readers.

One goes on only while whoever started it keeps asking how it is, or a passer-by could finish it.
"""

import secrets
import time
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Literal

from fpedge.access.events import SIGHTINGS, Event, Kind
from fpedge.admin.enrolment import Enrolled, Request, checked, enrol_at
from fpedge.door.display import EnrolmentStopped
from fpedge.door.reader_worker import ReaderWorker
from fpedge.door.service import Service
from fpedge.errors import NotFoundError, RefusedError, explain
from fpedge.fingerprints.touch import Prompt
from fpedge.quality.assessment import Quality
from fpedge.store import Location

TOUCH_SECONDS = 60.0
ABSENT_SECONDS = 5.0
POLL_SECONDS = 0.05
TRY_SECONDS = 60.0  # after an enrolment, in which a touch counts as its try
KEPT = 10  # enrolments that can still be asked about

State = Literal["running", "enrolled", "failed", "cancelled"]


@dataclass
class Enrolling:
    """One enrolment, and how far it has come."""

    request: Request
    service: Service
    starter: object  # a session, or a token's name
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    prompt: str = "Getting the reader"
    hint: str = ""  # where to place the finger; in the end, their access or the failure's cause
    done: float = 0.0
    coverage: float = 0.0
    touches: list[Quality] = field(default_factory=list)
    enrolled: Enrolled | None = None
    error: Exception | None = None
    tried: Event | None = None  # what came of the last touch after it
    ended: bool = False
    _cancelled: bool = False
    _watched: float = field(default_factory=time.monotonic)
    _try_until: float = 0.0

    @property
    def state(self) -> State:
        if not self.ended:
            return "running"
        if self.enrolled:
            return "enrolled"
        return "cancelled" if self._cancelled else "failed"

    @property
    def is_recognised(self) -> bool:
        """Whether the door has known the new finger since, whether or not it opened."""
        if not (self.enrolled and self.tried):
            return False
        wanted = self.enrolled.person.key, self.request.finger
        return (self.tried.person, self.tried.finger) == wanted

    @property
    def awaits_try(self) -> bool:
        return not self.is_recognised and time.monotonic() < self._try_until

    def watch(self) -> None:
        """Its starter is still there. Without this every `ABSENT_SECONDS`, it fails."""
        self._watched = time.monotonic()

    def cancel(self) -> None:
        if not self.ended:
            self._cancelled = True

    def start(self, location: Location, worker: ReaderWorker) -> None:
        Thread(target=self._run, args=(location, worker), daemon=True).start()

    def _run(self, location: Location, worker: ReaderWorker) -> None:
        service, request = self.service, self.request
        try:
            with (
                service.borrowed(worker, request.name) as spec,
                service.paired_reader(spec) as reader,
            ):
                enrolled = enrol_at(reader, location, request, self._guide, None, TOUCH_SECONDS)
                self.enrolled, self._try_until = enrolled, time.monotonic() + TRY_SECONDS
        except Exception as error:
            self.error = error
        if self.enrolled:
            self.prompt = f"Enrolled the {request.finger} of {self.enrolled.person.name}"
            self.hint = self.enrolled.access
        elif self.error:
            self.prompt, self.hint = "Nothing was enrolled", explain(self.error)
        service.display.end_enrolment(request.name, None if self.enrolled else self.error)
        self.ended = True

    def _guide(self, prompt: Prompt) -> None:
        self._require_starter()
        if prompt.kind == "finished":
            self._await_starter()
        elif prompt.kind == "place":
            self.prompt = f"Touch the sensor ({prompt.label})"
        elif prompt.kind == "lift":
            self.prompt = "Lift your finger"
        elif prompt.quality:
            self.touches.append(prompt.quality)
            self.done, self.coverage = prompt.done, prompt.coverage
            self.hint = f"{prompt.quality.hint or ''} {prompt.advice}".strip()
        self.service.display.show_enrolment(self.request.name, prompt)

    def _require_starter(self) -> None:
        if self._cancelled or self.service.stopping:
            raise EnrolmentStopped("It was cancelled.")
        if time.monotonic() - self._watched > ABSENT_SECONDS:
            raise EnrolmentStopped(
                "Whoever started it stopped following it. Start again, and keep it in view."
            )

    def _await_starter(self) -> None:
        """Only someone who is still there after the last touch has seen whose it was."""
        last_touch = time.monotonic()
        while self._watched <= last_touch:
            time.sleep(POLL_SECONDS)
            self._require_starter()


class Enrolments:
    """Runs one enrolment at a time, and remembers the last few."""

    def __init__(self, service: Service) -> None:
        self._service, self._starting = service, Lock()
        self._kept: list[Enrolling] = []
        service.listeners.append(self._note_try)

    @property
    def latest(self) -> Enrolling | None:
        return self._kept[-1] if self._kept else None

    def under_way(self) -> Enrolling | None:
        latest = self.latest
        return latest if latest and not latest.ended else None

    def find(self, its_id: str) -> Enrolling | None:
        return next((one for one in self._kept if one.id == its_id), None)

    def start(
        self, location: Location, request: Request, starter: object, reader: str | None = None
    ) -> Enrolling:
        """Start at the named reader, or the first. What could not be saved is refused now."""
        if not (worker := self._service.worker_for(reader)):
            raise NotFoundError(f"this door has no reader {reader}. Name one that it has.")
        with self._starting:
            if running := self.under_way():
                raise RefusedError(
                    f"{running.request.name} is being enrolled. Finish or cancel that first."
                )
            enrolling = Enrolling(checked(location, request), self._service, starter)
            self._kept = [*self._kept, enrolling][-KEPT:]
            enrolling.start(location, worker)
        return enrolling

    def _note_try(self, event: Event) -> None:
        is_touch = event.event in SIGHTINGS or event.event is Kind.UNKNOWN
        if is_touch and (latest := self.latest) and latest.awaits_try:
            latest.tried = event
