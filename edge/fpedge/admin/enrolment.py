"""Give a person a finger: from images, at a reader, or for a whole folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched

from msgspec import UNSET

from fpedge.access.description import describe_access
from fpedge.access.model import Person
from fpedge.admin.changes import Changes, changed, new_person
from fpedge.errors import EnrolmentError, FpedgeError, InputError
from fpedge.fingerprints.bulk_enrol import FingerImages, prepare_all
from fpedge.fingerprints.enrol import Enrolment, FingerTakenError, already_enrolled, prepare
from fpedge.fingerprints.guided_enrol import collect_touches
from fpedge.fingerprints.reader_session import reader_session
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.template_update import keep_networks
from fpedge.fingerprints.touch import Guide, Prompt
from fpedge.inference.loading import current_manifest
from fpedge.store import Location, Repository, door_rights
from fpedge.store.records import record_key
from fpedge.system.paths import Places
from fpedge.system.progress import counting
from fpedge_sensors.reader import Reader

LONGEST_CONSENT = 200
BATCH = 64  # fingers of a folder that are written at once


@dataclass(frozen=True)
class Request:
    name: str
    finger: str = "right-index"
    replace: bool = False
    consent: str | None = None  # how it was given
    changes: Changes = field(default_factory=Changes)
    # Set by `checked`, so that the finger goes to whoever was meant when the enrolment began.
    key: str | None = None
    is_new: bool = False


@dataclass(frozen=True)
class Enrolled:
    person: Person
    enrolment: Enrolment
    access: str  # what they may now do, in plain words


def checked(location: Location, request: Request) -> Request:
    """Refuse now what could not be saved later; else tie the request to its person."""
    with location.open() as store:
        person = _person_for(store, request)
        before = store.person(person.key)
        if not store.may_run_door:
            door_rights.check_person(store, before, person, enrols=True)
        if before:
            return replace(request, name=person.name, key=person.key)
    return replace(request, is_new=True)


def enrol(location: Location, request: Request, samples: Mapping[str, Sample]) -> Enrolled:
    """`samples` are keyed by what an error should call them, such as their file names."""
    enrolment = prepare("", request.finger, samples, current_manifest())
    with location.open(write=True) as store:
        return _save(store, Searcher(store), request, enrolment)


def enrol_at(
    reader: Reader,
    location: Location,
    request: Request,
    guide: Guide,
    count: int | None,
    timeout: float,
) -> Enrolled:
    """`request` comes from `checked`. If the guide raises, nothing is enrolled."""
    if reader.is_simulated and location.folder == Places.system().store:
        raise EnrolmentError(
            "anyone can generate a simulated finger, so none is enrolled at the installed door. "
            "Try it on another store, with --store."
        )
    with reader_session(reader, location, timeout, guide) as session:
        samples = collect_touches(session.sample, guide, count)
        enrolment = prepare("", request.finger, samples, current_manifest())
        guide(Prompt("finished"))
        with location.open(write=True) as store:
            enrolled = _save(store, Searcher(store), request, enrolment)
            session.credit(store, enrolled.enrolment.record.key)
    return enrolled


def enrol_all(
    location: Location, fingers: Sequence[FingerImages], common: Request, dpi: float | None
) -> Iterator[tuple[FingerImages, Enrolled | FpedgeError]]:
    """A finger that is refused does not stop the rest. Each is yielded once it is on the disk."""
    searcher = None
    with counting("enrolling", len(fingers), heavy=True) as advance:
        for batch in batched(fingers, BATCH, strict=False):
            prepared = []
            for enrolment in prepare_all(batch, dpi):
                prepared.append(enrolment)
                advance(1)
            with location.open(write=True) as store:
                searcher = searcher or Searcher(store)
                outcomes = [
                    _outcome(
                        store, searcher, replace(common, name=one.name, finger=one.finger), made
                    )
                    for one, made in zip(batch, prepared, strict=True)
                ]
            yield from zip(batch, outcomes, strict=True)


def _outcome(
    store: Repository, searcher: Searcher, request: Request, made: Enrolment | FpedgeError
) -> Enrolled | FpedgeError:
    if isinstance(made, FpedgeError):
        return made
    try:
        return _save(store, searcher, request, made)
    except (EnrolmentError, InputError) as error:
        return error


def _save(store: Repository, searcher: Searcher, request: Request, made: Enrolment) -> Enrolled:
    person = _person_for(store, request)
    searcher.follow(store)
    if holder := already_enrolled(made, searcher, but=record_key(person.key, request.finger)):
        raise FingerTakenError(
            f"this finger is already enrolled, as the {holder.finger} of "
            f"{store.directory.name(holder.person)}. Use another finger, or delete that one first."
        )
    consent = request.consent or f"affirmed by {store.actor or 'whoever enrolled'}"
    record = replace(made.record, person=person.key, consent=consent)
    keep_networks(store)
    store.save_finger(person, record)
    access = describe_access(person, store.rules(), store.now)
    return Enrolled(person, replace(made, record=record), access)


def _person_for(store: Repository, request: Request) -> Person:
    """The person as the request would leave them."""
    if len(request.consent or "") > LONGEST_CONSENT or not (request.consent or "").isprintable():
        raise InputError(f"the consent must be one line, of up to {LONGEST_CONSENT} characters.")
    person = store.person(request.key) if request.key else store.find_person(request.name)
    if request.key and not person:
        raise EnrolmentError(f"{request.name} was deleted meanwhile, so nothing was enrolled.")
    if request.is_new and person:
        raise EnrolmentError(
            f"someone else has added {person.name} meanwhile, so nothing was enrolled. Start again."
        )
    if not person:
        person = new_person(store, request.name)
        if not person.groups and request.changes.groups is UNSET:
            known = ", ".join(store.rules().groups)
            raise EnrolmentError(
                f"{request.name} is new, so say where they may enter: add --groups, with any of "
                f"{known}; or with everywhere, or none."
            )
    elif request.finger in store.fingers_of(person.key) and not request.replace:
        raise EnrolmentError(
            f"{person.name} already has a {request.finger}. Name another finger with -f, "
            "or add --replace."
        )
    person = changed(store, person, request.changes, request.finger)
    if store.site:
        store.site.require_enforceable(person)
    return person
