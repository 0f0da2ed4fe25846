"""Add a finger to the store, if its impressions are one finger and nobody else's."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from fpedge.errors import EnrolmentError, InputError, UnusableCaptureError
from fpedge.inference.manifest import Manifest
from fpedge.names import clean_finger, clean_name
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.mosaic import mosaic
from fpedge.recognition.template import Template
from fpedge.store import Contents, Record, Store
from fpedge.workflows.roll import Roll
from fpedge.workflows.verify import capture_fault

MOST_IMPRESSIONS = 16
STRAY_ODDS = 5000  # one stranger's impression in this many would pass as the enrolled finger
SMALL_SENSOR = 0.23  # square inches, up to which two honest touches may share no skin


@dataclass(frozen=True)
class Enrolment:
    record: Record
    left_out: list[str]  # impressions from a small sensor that overlap no other


def enrol(
    store: Store,
    user: str,
    finger: str,
    impressions: Mapping[str, Template],
    manifest: Manifest,
    replace: bool = False,
) -> Enrolment:
    """`impressions` are keyed by what an error should call them, such as their file names."""
    user, finger = clean_name(user), clean_finger(finger)
    contents = store.read()
    spelling = next((record.user for record in contents.owned_by(user).values()), user)
    enrolment = prepare(spelling, finger, impressions, manifest)
    require_vacant(contents, user, finger, replace)
    earlier = contents.owned_by(user, finger)
    others = Roll((r for row, r in contents.records.items() if row not in earlier), manifest)
    _require_unclaimed(list(impressions.values()), others)
    store.remove(earlier)
    store.add(enrolment.record)
    return enrolment


def prepare(
    user: str, finger: str, impressions: Mapping[str, Template], manifest: Manifest
) -> Enrolment:
    """All of an enrolment that needs no store."""
    require_count(len(impressions))
    for label, template in impressions.items():
        if fault := capture_fault(template):
            raise UnusableCaptureError(f"{label}: {fault} Nothing was enrolled.")
    strays = _forgivable_strays(impressions, manifest)
    kept = list(dict.fromkeys(t for label, t in impressions.items() if label not in strays))
    merged = mosaic(kept, manifest.calibration)
    record = Record(
        user=user,
        finger=finger,
        enrolled=datetime.now(UTC).isoformat(timespec="seconds"),
        templates=tuple(template.to_bytes() for template in kept),
        mosaics=(merged.to_bytes(),) if merged else (),
    )
    return Enrolment(record, strays)


def require_vacant(contents: Contents, user: str, finger: str, replace: bool) -> None:
    if contents.owned_by(user, finger) and not replace:
        raise EnrolmentError(
            f"{user} already has a {finger}. Name another finger with -f, or add --replace."
        )


def require_count(count: int) -> None:
    if not 1 <= count <= MOST_IMPRESSIONS:
        raise InputError(f"{count} impressions were given. Give 1 to {MOST_IMPRESSIONS}.")


def _forgivable_strays(impressions: Mapping[str, Template], manifest: Manifest) -> list[str]:
    """Impressions that no chain of matches links to the rest. Others than these are refused."""
    gallery = Gallery(list(impressions.values()))
    scores = manifest.calibration.score(np.stack(list(map(gallery.evidence, impressions.values()))))
    # Two fingers among n impressions have at most n * n / 4 chances of a false link.
    linked = scores >= threshold(len(scores) ** 2 // 4, STRAY_ODDS)
    chained = np.linalg.matrix_power(linked | np.eye(len(linked), dtype=bool), len(linked))
    group_sizes = chained.sum(axis=1)
    largest = chained[group_sizes.argmax()]
    strays = [label for label, member in zip(impressions, largest, strict=True) if not member]
    outvoted = 2 * largest.sum() >= len(largest) and (group_sizes[~largest] < largest.sum()).all()
    if strays and not (outvoted and all(_is_small(impressions[label]) for label in strays)):
        raise EnrolmentError(
            f"these impressions are not of one finger: the rest do not match {', '.join(strays)}. "
            "Nothing was enrolled. Give overlapping impressions of the same finger."
        )
    return strays


def _is_small(template: Template) -> bool:
    return bool(np.divide(template.size, template.resolution).prod() <= SMALL_SENSOR)


def _require_unclaimed(templates: list[Template], others: Roll) -> None:
    for template in templates:
        for holder in others.search(template)[1]:
            raise EnrolmentError(
                f"this finger is already enrolled, as the {holder.finger} of {holder.user}. "
                "Use another finger, or delete that one first."
            )
