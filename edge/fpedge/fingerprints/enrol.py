"""Make a record from impressions, if they are of one finger and that is nobody else's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress

import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.errors import EnrolmentError, InputError, UnusableCaptureError
from fpedge.fingerprints.sample import Sample, best_first, without_marks
from fpedge.fingerprints.search import Searcher
from fpedge.inference.manifest import Manifest
from fpedge.proxy.hfom import PRINTS, make_proxy
from fpedge.recognition.calibration import threshold
from fpedge.recognition.coverage import coverage
from fpedge.recognition.layout import SURE_FIT, lay_out
from fpedge.recognition.mosaic import mosaic
from fpedge.store import Record

MOST_IMPRESSIONS = 16
STRAY_ODDS = 5000  # one stranger's impression in this many would pass as the enrolled finger
FEWEST_LEFT = 2  # impressions that must agree, for an unusable one to be left out
UNLINKED = "It overlaps no other."
SMALL_SENSOR = 0.23  # square inches, up to which two honest touches may share no skin


class NotOneFingerError(EnrolmentError):
    """The impressions do not all overlap, as those of one finger would."""


class FingerTakenError(EnrolmentError):
    """The finger is already enrolled, under another name or as another finger."""


@dataclass(frozen=True)
class Enrolment:
    record: Record
    left_out: Mapping[str, str]  # and why: unusable, or small or poor and overlapping no other
    samples: Mapping[str, Sample]  # less any marks on the sensor
    coverage: float  # the share of a usual finger pad that the record shows


def prepare(
    person: str, finger: str, samples: Mapping[str, Sample], manifest: Manifest
) -> Enrolment:
    """The record that the samples make. They are keyed by what an error should call them."""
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
        person=person,
        finger=finger,
        enrolled=datetime.now(UTC).isoformat(timespec="seconds"),
        templates=tuple(template.to_bytes() for template in kept),
        mosaics=(merged.to_bytes(),) if merged else (),
        proxy=make_proxy(best_patches(kept.values()), np.random.default_rng()),
    )
    left_out = unusable | dict.fromkeys(strays, UNLINKED)
    return Enrolment(record, left_out, {**samples, **sound}, coverage(placed).share)


def best_patches(samples: Iterable[Sample]) -> list[Grey]:
    return [sample.patch() for sample in best_first(samples)[:PRINTS]]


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
        raise NotOneFingerError(
            f"these impressions are not of one finger: the rest do not match {', '.join(strays)}. "
            "Nothing was enrolled. Give overlapping impressions of the same finger."
        )
    return strays


def _shows_little(sample: Sample) -> bool:
    return is_from_small_sensor(sample) or not sample.quality.usable


def is_from_small_sensor(sample: Sample) -> bool:
    return bool(np.divide(sample.template.size, sample.template.resolution).prod() <= SMALL_SENSOR)


def already_enrolled(enrolment: Enrolment, searcher: Searcher, but: str) -> Record | None:
    """The record, other than `but`, that holds this finger."""
    for sample in (one for one in enrolment.samples.values() if not one.quality.fault):
        for score, holder in searcher.candidates(sample, but):
            if score >= searcher.threshold:
                return holder
    return None
