"""An enrolment that the owner's view has started, and that runs at the door's reader."""

from dataclasses import dataclass, field, replace
from threading import Thread

from fpedge.door.post import Post
from fpedge.door.screen import Message
from fpedge.door.service import Service
from fpedge.errors import EnrolmentError, explain
from fpedge.quality.assessment import Quality
from fpedge.workflows.enrol import Request
from fpedge.workflows.guided_enrol import enrol_at
from fpedge.workflows.touch import Event

ACTOR = "the owner's view"
TIMEOUT = 60.0


@dataclass
class Enrolling:
    request: Request
    prompt: str = "Getting the reader"
    hint: str = ""
    done: float = 0.0
    coverage: float = 0.0
    touches: list[Quality] = field(default_factory=list)
    ended: bool = False
    failed: bool = False
    cancelled: bool = False

    def start(self, service: Service, post: Post) -> None:
        self._service = service
        Thread(target=self._run, args=(post,), daemon=True).start()

    def _run(self, post: Post) -> None:
        service = self._service
        try:
            with service.borrowed(post) as spec, service.paired_reader(spec) as reader:
                site = replace(service.site, actor=ACTOR)
                record = enrol_at(reader, site, self.request, self._guide, None, TIMEOUT).record
            self.prompt, self.hint = f"Enrolled the {record.finger} of {record.user}", ""
            service.screen.show(Message("good", "Enrolled"))
        except Exception as error:
            self.prompt, self.hint, self.failed = "Nothing was enrolled", explain(error), True
            service.screen.show(Message("bad", self.prompt))
        self.ended = True

    def _guide(self, event: Event) -> None:
        if self.cancelled or self._service.stopping:
            raise EnrolmentError("It was cancelled.")
        if event.kind == "place":
            self.prompt = f"Touch the sensor ({event.label})"
        elif event.kind == "lift":
            self.prompt = "Lift your finger"
        elif event.quality:
            self.touches.append(event.quality)
            self.done, self.coverage = event.done, event.coverage
            self.hint = f"{event.quality.hint or ''} {event.advice}".strip()
        self._service.screen.show(Message("again", self.prompt, self.hint))
