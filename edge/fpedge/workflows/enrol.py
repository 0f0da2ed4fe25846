"""Add a finger to the store, if its impressions are one finger and nobody else's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

import numpy as np

from fpedge.arrays import Grey
from fpedge.errors import EnrolmentError, InputError, UnusableCaptureError
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.names import clean_finger, clean_name
from fpedge.proxy.hfom import PRINTS, make_proxy
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.mosaic import mosaic
from fpedge.store import Record, Store
from fpedge.store.log import note_change
from fpedge.workflows.access import Terms, change_access, require_known
from fpedge.workflows.learn import keep_networks
from fpedge.workflows.roll import Roll
from fpedge.workflows.sample import Sample, best_first, without_marks
from fpedge.workflows.sharing import ledger_of

MOST_IMPRESSIONS = 16
LONGEST_CONSENT = 200
STRAY_ODDS = 5000  # one stranger's impression in this many would pass as the enrolled finger
SMALL_SENSOR = 0.23  # square inches, up to which two honest touches may share no skin


@dataclass(frozen=True)
class Enrolment:
    record: Record
    left_out: list[str]  # small or poor impressions that overlap no other
    samples: Mapping[str, Sample]  # less any marks on the sensor


@dataclass(frozen=True)
class Request:
    user: str
    finger: str = "right-index"
    replace: bool = False
    consent: str | None = None  # how it was given
    terms: Terms = field(default_factory=Terms)


def enrol(store: Store, request: Request, samples: Mapping[str, Sample]) -> Enrolment:
    """`samples` are keyed by what an error should call them, such as their file names."""
    enrolment = prepare(request.user, request.finger, samples, current_manifest())
    return admit(store, Roll(store), request, enrolment)


def admit(store: Store, roll: Roll, request: Request, enrolment: Enrolment) -> Enrolment:
    """A refusal changes nothing."""
    require_possible(store, request)
    user, finger = clean_name(request.user), clean_finger(request.finger)
    user = next((own.user for own in store.records(store.fingers_of(user), set())), user)
    consent = request.consent or f"affirmed by {store.actor or 'whoever enrolled'}"
    record = replace(enrolment.record, user=user, finger=finger, consent=consent)
    roll.follow(store)
    _require_unclaimed(enrolment.samples.values(), roll, but=record.key)
    keep_networks(store)
    store.add(record)
    if ledger := ledger_of(store):
        ledger.share_finger(record)
    note_change(store, "enrolled", user=user, finger=finger, detail=f"consent: {consent}")
    change_access(store, user, request.terms)
    return replace(enrolment, record=record)


def prepare(user: str, finger: str, samples: Mapping[str, Sample], manifest: Manifest) -> Enrolment:
    """All of an enrolment that needs no store."""
    require_count(len(samples))
    for label, sample in samples.items():
        if sample.quality.fault:
            raise UnusableCaptureError(f"{label}: {sample.quality.hint} Nothing was enrolled.")
    samples = dict(zip(samples, without_marks(list(samples.values())), strict=True))
    strays = _forgivable_strays(samples, manifest)
    kept = {sample.template: sample for label, sample in samples.items() if label not in strays}
    merged = mosaic(list(kept), manifest.calibration)
    record = Record(
        user=user,
        finger=finger,
        enrolled=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        templates=tuple(template.to_bytes() for template in kept),
        mosaics=(merged.to_bytes(),) if merged else (),
        proxy=make_proxy(best_patches(kept.values()), np.random.default_rng()),
    )
    return Enrolment(record, strays, samples)


def best_patches(samples: Iterable[Sample]) -> list[Grey]:
    return [sample.patch() for sample in best_first(samples)[:PRINTS]]


def require_possible(store: Store, request: Request) -> None:
    user, finger = clean_name(request.user), clean_finger(request.finger)
    require_known(store, request.terms)
    if len(request.consent or "") > LONGEST_CONSENT or not (request.consent or "").isprintable():
        raise InputError(f"the consent must be one line, of up to {LONGEST_CONSENT} characters.")
    if store.fingers_of(user, finger) and not request.replace:
        raise EnrolmentError(
            f"{user} already has a {finger}. Name another finger with -f, or add --replace."
        )


def require_count(count: int) -> None:
    if not 1 <= count <= MOST_IMPRESSIONS:
        raise InputError(f"{count} impressions were given. Give 1 to {MOST_IMPRESSIONS}.")


def unlinked(samples: Sequence[Sample], manifest: Manifest) -> tuple[list[bool], bool]:
    """Which ones no chain of matches links to the rest, and whether the rest outvote them."""
    templates = [sample.template for sample in samples]
    scores = manifest.calibration.score(np.stack(list(map(Gallery(templates).evidence, templates))))
    # Two fingers among n impressions have at most n * n / 4 chances of a false link.
    linked = scores >= threshold(len(scores) ** 2 // 4, STRAY_ODDS)
    chained = np.linalg.matrix_power(linked | np.eye(len(linked), dtype=bool), len(linked))
    group_sizes = chained.sum(axis=1)
    largest = chained[group_sizes.argmax()]
    outvoted = 2 * largest.sum() >= len(largest) and (group_sizes[~largest] < largest.sum()).all()
    return (~largest).tolist(), bool(outvoted)


def _forgivable_strays(samples: Mapping[str, Sample], manifest: Manifest) -> list[str]:
    apart, outvoted = unlinked(list(samples.values()), manifest)
    strays = [label for label, stray in zip(samples, apart, strict=True) if stray]
    if strays and not (outvoted and all(_shows_little(samples[label]) for label in strays)):
        raise EnrolmentError(
            f"these impressions are not of one finger: the rest do not match {', '.join(strays)}. "
            "Nothing was enrolled. Give overlapping impressions of the same finger."
        )
    return strays


def _shows_little(sample: Sample) -> bool:
    inches = np.divide(sample.template.size, sample.template.resolution)
    return bool(inches.prod() <= SMALL_SENSOR) or not sample.quality.usable


def _require_unclaimed(samples: Iterable[Sample], roll: Roll, but: str) -> None:
    for sample in samples:
        for score, holder in roll.search(sample, but):
            if score >= roll.threshold:
                raise EnrolmentError(
                    f"this finger is already enrolled, as the {holder.finger} of {holder.user}. "
                    "Use another finger, or delete that one first."
                )
