"""Take impressions from a reader, and tell the person what to do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fpedge.errors import UnusableCaptureError
from fpedge.inference.loading import current_manifest
from fpedge.quality.assessment import Quality
from fpedge.store import Site
from fpedge.workflows.enrol import MOST_IMPRESSIONS, Enrolment, enrol, unlinked
from fpedge.workflows.history import History
from fpedge.workflows.sample import Sample
from fpedge_sensors.reader import Capture, Reader

TOUCHES_AN_IMPRESSION = 3  # before an enrolment gives up


@dataclass(frozen=True)
class Event:
    kind: Literal["place", "lift", "receiving", "judged"]
    done: float = 0.0  # the share of the image that has arrived, or of an enrolment that is done
    label: str = ""  # which touch this is
    quality: Quality | None = None  # of a touch that was judged


Guide = Callable[[Event], None]


def touch(
    reader: Reader,
    timeout: float,
    guide: Guide,
    label: str = "",
    taken: Callable[[], None] = lambda: None,
) -> Capture:
    """`taken` runs between the picture being taken and its being fetched."""

    def lift() -> None:
        guide(Event("lift"))
        taken()

    guide(Event("place", label=label))
    return reader.capture(timeout, lift, lambda done: guide(Event("receiving", done)))


def touches(reader: Reader, labels: list[str], timeout: float, guide: Guide) -> list[Capture]:
    captures: list[Capture] = []
    for label in labels:
        if captures:
            reader.wait_for_lift(timeout)
        captures.append(touch(reader, timeout, guide, label))
    return captures


@dataclass(frozen=True)
class Request:
    user: str
    finger: str
    replace: bool = False
    touches: int = 4
    timeout: float = 30.0  # seconds for each


def enrol_at(
    reader: Reader, site: Site, request: Request, guide: Guide, history: History | None = None
) -> Enrolment:
    if history is None:
        with site.open() as store:
            history = History(reader.info.identity).load(store)
    samples = _impressions(reader, history, request.touches, request.timeout, guide)
    with site.open(write=True) as store:
        enrolment = enrol(store, request.user, request.finger, samples, request.replace)
        for sample in samples.values():
            history.credit(sample, enrolment.record.key)
        history.save(store)
    return enrolment


def _impressions(
    reader: Reader, history: History, count: int, timeout: float, guide: Guide
) -> dict[str, Sample]:
    """A faulty touch is asked for again. A poor one, or one that overlaps no other, counts half."""
    kept: dict[str, Sample] = {}
    worth, manifest = 0.0, current_manifest()
    for attempt in range(count * TOUCHES_AN_IMPRESSION):
        if attempt:
            reader.wait_for_lift(timeout)
        label = f"{len(kept) + 1} of {len(kept) + math.ceil(count - worth)}"
        sample = history.screen(touch(reader, timeout, guide, label), [manifest])
        if sample.quality.fault:
            reader.signal("refused")
        else:
            kept[f"touch {len(kept) + 1}"] = sample
            strays, _ = unlinked(list(kept.values()), manifest)
            usable = np.array([one.quality.usable for one in kept.values()])
            worth = (len(kept) + (usable & ~np.array(strays)).sum()) / 2
        guide(Event("judged", min(worth / count, 1), quality=sample.quality))
        if worth >= count or len(kept) == MOST_IMPRESSIONS:
            return kept
    raise UnusableCaptureError(
        "too many touches were unusable, so nothing was enrolled. Run `fpedge reader selftest`."
    )
