"""`/enrolments`: start an enrolment at the door's reader, follow it, and cancel it."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from fpedge.access.model import Role
from fpedge.access.names import BY_ID
from fpedge.admin.changes import Changes
from fpedge.admin.enrolment import LONGEST_CONSENT, Request
from fpedge.errors import NotFoundError
from fpedge.web.enrolling import Enrolling, State
from fpedge.web.http_api.people import Finger, Id, person_with
from fpedge.web.http_api.problems import blaming
from fpedge.web.http_api.routes import Call, Input, Name, Routes

Consent = Annotated[str, Meta(max_length=LONGEST_CONSENT, description="How it was given.")]
Key = Annotated[Name, Meta(description="An enrolment's `enrolment`.")]

routes = Routes()


class NewEnrolment(Input, frozen=True):
    """A finger for someone who has been added."""

    id: Id
    finger: Finger = "right-index"
    role: Role | UnsetType = UNSET
    replace: bool = False
    consent: Consent | None = None
    reader: Name | None = None


class Enrolment(Struct, frozen=True):
    """How far an enrolment has come. `prompt` and `hint` are for the person at the reader."""

    enrolment: str
    user: str
    finger: str
    state: State
    prompt: str
    hint: str
    touches: int
    done: Annotated[float, Meta(description="From 0 to 1.")]
    coverage: Annotated[float, Meta(description="The share of the finger that has been seen.")]


@routes.add("POST /enrolments", "people", status=201, queue="enrolment")
def start_enrolment(call: Call, body: NewEnrolment) -> Enrolment:
    """Start an enrolment.

    It fails unless this token then reads it at least every 5 seconds, until it has ended.
    """
    location = call.location()
    person = location.read(lambda store: person_with(store, body.id))
    changes = Changes(roles={} if body.role is UNSET else {body.finger: body.role})
    wanted = Request(BY_ID + body.id, body.finger, body.replace, body.consent, changes, person.key)
    with blaming("consent" if call.service.worker_for(body.reader) else "reader"):
        return _shown(call.api.enrolments.start(location, wanted, call.token, body.reader))


@routes.add("GET /enrolments/{enrolment}", queue="enrolment")
def get_enrolment(call: Call, enrolment: Key) -> Enrolment:
    """See how an enrolment is going. Asked by the token that started it, this keeps it going."""
    found = _find(call, enrolment)
    if found.starter == call.token:
        found.watch()
    return _shown(found)


@routes.add("DELETE /enrolments/{enrolment}", "people", queue="enrolment")
def cancel_enrolment(call: Call, enrolment: Key) -> Enrolment:
    """Cancel an enrolment. Its state changes once the reader has been given back."""
    (found := _find(call, enrolment)).cancel()
    return _shown(found)


def _find(call: Call, key: str) -> Enrolling:
    if not (found := call.api.enrolments.find(key)):
        raise NotFoundError(
            "that enrolment is not known: the service may have restarted. Read the person's "
            "fingers, and start again.",
            "enrolment",
        )
    return found


def _shown(one: Enrolling) -> Enrolment:
    request, progress = one.request, (len(one.touches), float(one.done), float(one.coverage))
    return Enrolment(
        one.id, request.name, request.finger, one.state, one.prompt, one.hint, *progress
    )
