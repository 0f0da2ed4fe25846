"""An enrolment that the owner's view has started, and that runs at the door's reader.

It goes on only while its owner's page keeps asking how it is, or a passer-by could finish it.
"""

import time
from dataclasses import dataclass, field
from threading import Thread

from fpedge.admin.enrolment import Request, enrol_at
from fpedge.door import display
from fpedge.door.reader_worker import ReaderWorker
from fpedge.door.service import Service
from fpedge.errors import EnrolmentError, explain
from fpedge.fingerprints.touch import Prompt
from fpedge.quality.assessment import Quality
from fpedge.store import Location
from fpedge.web.sessions import Session

TOUCH_SECONDS = 60.0
ABSENT_SECONDS = 5.0
POLL_SECONDS = 0.05


@dataclass
class Enrolling:
    request: Request
    session: Session  # of the owner who started it
    service: Service
    prompt: str = "Getting the reader"
    hint: str = ""
    done: float = 0.0
    coverage: float = 0.0
    touches: list[Quality] = field(default_factory=list)
    ended: bool = False
    failed: bool = False
    cancelled: bool = False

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
            self.prompt = f"Enrolled the {request.finger} of {enrolled.person.name}"
            self.hint = enrolled.access
            service.display.show(display.Message("good", "Enrolled"))
        except Exception as error:
            self.prompt, self.hint, self.failed = "Nothing was enrolled", explain(error), True
            service.display.show(display.Message("bad", self.prompt))
        self.ended = True

    def _guide(self, prompt: Prompt) -> None:
        self._require_owner()
        if prompt.kind == "finished":
            self._await_owner()
        elif prompt.kind == "place":
            self.prompt = f"Touch the sensor ({prompt.label})"
        elif prompt.kind == "lift":
            self.prompt = "Lift your finger"
        elif prompt.quality:
            self.touches.append(prompt.quality)
            self.done, self.coverage = prompt.done, prompt.coverage
            self.hint = f"{prompt.quality.hint or ''} {prompt.advice}".strip()
        words = f"{self.prompt}. {self.hint}".strip()
        self.service.display.show(display.enrolling(self.request.name, words))

    def _require_owner(self) -> None:
        if self.cancelled or self.service.stopping:
            raise EnrolmentError("It was cancelled.")
        if time.monotonic() - self.session.used > ABSENT_SECONDS:
            raise EnrolmentError("Its page was left. Start again, and keep the page in view.")

    def _await_owner(self) -> None:
        """Only an owner who is still there after the last touch has seen whose it was."""
        last_touch = time.monotonic()
        while self.session.used <= last_touch:
            time.sleep(POLL_SECONDS)
            self._require_owner()
