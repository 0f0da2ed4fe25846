"""Add a finger to the store, if its impressions are one finger and nobody else's."""

from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np

from fpedge.errors import EnrolmentError, InputError, UnusableCaptureError
from fpedge.inference.manifest import Manifest
from fpedge.names import clean_finger, clean_name
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template
from fpedge.store import Record, Store
from fpedge.workflows.roll import Roll
from fpedge.workflows.verify import NO_FINGER

MOST_IMPRESSIONS = 16
STRAY_ODDS = 5000  # one stranger's impression in this many would pass as the enrolled finger


def enrol(
    store: Store,
    user: str,
    finger: str,
    impressions: Mapping[str, Template],
    manifest: Manifest,
    replace: bool = False,
) -> Record:
    """`impressions` are keyed by what an error should call them, such as their file names."""
    user, finger = clean_name(user), clean_finger(finger)
    require_one_finger(impressions, manifest)
    templates = list(dict.fromkeys(impressions.values()))
    contents = store.read()
    earlier = contents.owned_by(user, finger)
    if earlier and not replace:
        raise EnrolmentError(
            f"{user} already has a {finger}. Name another finger with -f, or add --replace."
        )
    others = Roll((r for row, r in contents.records.items() if row not in earlier), manifest)
    _require_unclaimed(templates, others)
    record = Record(
        user=next((record.user for record in contents.owned_by(user).values()), user),
        finger=finger,
        enrolled=datetime.now(UTC).isoformat(timespec="seconds"),
        templates=tuple(template.to_bytes() for template in templates),
    )
    store.remove(earlier)
    store.add(record)
    return record


def require_count(count: int) -> None:
    if not 1 <= count <= MOST_IMPRESSIONS:
        raise InputError(f"{count} impressions were given. Give 1 to {MOST_IMPRESSIONS}.")


def require_one_finger(impressions: Mapping[str, Template], manifest: Manifest) -> None:
    """Every impression must be linked to the rest by a chain of matches."""
    require_count(len(impressions))
    for label, template in impressions.items():
        if not len(template.rows):
            raise UnusableCaptureError(f"{label}: {NO_FINGER} Nothing was enrolled.")
    gallery = Gallery(list(impressions.values()))
    scores = manifest.calibration.score(np.stack(list(map(gallery.evidence, impressions.values()))))
    # Two fingers among n impressions have at most n * n / 4 chances of a false link.
    linked = scores >= threshold(len(scores) ** 2 // 4, STRAY_ODDS)
    chained = np.linalg.matrix_power(linked | np.eye(len(linked), dtype=bool), len(linked))
    largest_group = chained[chained.sum(axis=1).argmax()]
    strays = [label for label, member in zip(impressions, largest_group, strict=True) if not member]
    if strays:
        raise EnrolmentError(
            f"these impressions are not of one finger: the rest do not match {', '.join(strays)}. "
            "Nothing was enrolled. Give overlapping impressions of the same finger."
        )


def _require_unclaimed(templates: list[Template], others: Roll) -> None:
    for template in templates:
        for holder in others.search(template)[1]:
            raise EnrolmentError(
                f"this finger is already enrolled, as the {holder.finger} of {holder.user}. "
                "Use another finger, or delete that one first."
            )
