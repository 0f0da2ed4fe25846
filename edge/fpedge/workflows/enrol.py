"""Add a finger to the store, if its impressions are one finger and nobody else's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from itertools import compress

import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.errors import EnrolmentError, InputError, UnusableCaptureError
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.names import clean_finger, clean_name
from fpedge.proxy.hfom import PRINTS, make_proxy
from fpedge.recognition.calibration import threshold
from fpedge.recognition.coverage import coverage
from fpedge.recognition.layout import SURE_FIT, lay_out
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
FEWEST_LEFT = 2  # impressions that must agree, for an unusable one to be left out
UNLINKED = "It overlaps no other."
SMALL_SENSOR = 0.23  # square inches, up to which two honest touches may share no skin


@dataclass(frozen=True)
class Enrolment:
    record: Record
    left_out: Mapping[str, str]  # and why: unusable, or small or poor and overlapping no other
    samples: Mapping[str, Sample]  # less any marks on the sensor
    coverage: float  # the share of a usual finger pad that the record shows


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
    unusable = _forgivable_faults(samples)
    sound = {label: sample for label, sample in samples.items() if label not in unusable}
    sound = dict(zip(sound, without_marks(list(sound.values())), strict=True))
    templates = [sample.template for sample in sound.values()]
    scores = manifest.scorer.among(templates, SURE_FIT)
    strays = _forgivable_strays(sound, scores)
    linked = np.array([label not in strays for label in sound])
    placed = lay_out(list(compress(templates, linked)), scores[np.ix_(linked, linked)])
    kept, merged = {one.template: one for one in compress(sound.values(), linked)}, mosaic(placed)
    record = Record(
        user=user,
        finger=finger,
        enrolled=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        templates=tuple(template.to_bytes() for template in kept),
        mosaics=(merged.to_bytes(),) if merged else (),
        proxy=make_proxy(best_patches(kept.values()), np.random.default_rng()),
    )
    left_out = unusable | dict.fromkeys(strays, UNLINKED)
    return Enrolment(record, left_out, {**samples, **sound}, coverage(placed).share)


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


def chains(scores: Floats) -> Flags:
    """For each two impressions, whether a chain of matches links them."""
    # Two fingers among n impressions have at most n * n / 4 chances of a false link.
    linked = scores >= threshold(len(scores) ** 2 // 4, STRAY_ODDS)
    return np.linalg.matrix_power(linked | np.eye(len(linked), dtype=bool), len(linked))


def _forgivable_faults(samples: Mapping[str, Sample]) -> dict[str, str]:
    faults = {label: one.quality.hint or "" for label, one in samples.items() if one.quality.fault}
    if faults and len(samples) - len(faults) < max(FEWEST_LEFT, len(faults) + 1):
        label, hint = next(iter(faults.items()))
        raise UnusableCaptureError(f"{label}: {hint} Nothing was enrolled.")
    return faults


def _forgivable_strays(samples: Mapping[str, Sample], scores: Floats) -> list[str]:
    """Those outside the largest chain, if it outvotes them and they are too small to tell."""
    chained = chains(scores)
    sizes = chained.sum(axis=1)
    largest = chained[sizes.argmax()]
    strays = list(compress(samples, ~largest))
    outvoted = 3 * sizes.max() >= len(sizes) and (sizes[~largest] < sizes.max()).all()
    if strays and not (outvoted and all(_shows_little(samples[label]) for label in strays)):
        raise EnrolmentError(
            f"these impressions are not of one finger: the rest do not match {', '.join(strays)}. "
            "Nothing was enrolled. Give overlapping impressions of the same finger."
        )
    return strays


def _shows_little(sample: Sample) -> bool:
    return is_from_small_sensor(sample) or not sample.quality.usable


def is_from_small_sensor(sample: Sample) -> bool:
    return bool(np.divide(sample.template.size, sample.template.resolution).prod() <= SMALL_SENSOR)


def _require_unclaimed(samples: Iterable[Sample], roll: Roll, but: str) -> None:
    for sample in (one for one in samples if not one.quality.fault):
        for score, holder in roll.search(sample, but):
            if score >= roll.threshold:
                raise EnrolmentError(
                    f"this finger is already enrolled, as the {holder.finger} of {holder.user}. "
                    "Use another finger, or delete that one first."
                )
