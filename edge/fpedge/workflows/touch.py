"""Take impressions from a reader, and tell the person what to do."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fpedge.errors import UnusableCaptureError
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.quality.assessment import Quality
from fpedge.recognition.mosaic import mosaic
from fpedge.store import Site
from fpedge.workflows.enrol import MOST_IMPRESSIONS, Enrolment, Request, enrol, unlinked
from fpedge.workflows.history import History
from fpedge.workflows.sample import Sample
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Capture, Reader

TOUCHES_AN_IMPRESSION = 3  # before an enrolment gives up
LAST_LIFT = 2.0  # seconds
FINGERTIP = 60_000  # pixels: about 150 square millimetres


@dataclass(frozen=True)
class Event:
    kind: Literal["place", "waiting", "lift", "receiving", "judged"]
    done: float = 0.0  # the share of the image that has arrived, or of an enrolment that is done
    label: str = ""  # which touch this is
    quality: Quality | None = None  # of a touch that was judged
    coverage: float = 0.0  # the share of a usual fingertip that the touches so far have shown


WAITING = Event("waiting")  # about once a second; a guide may raise to give up

Guide = Callable[[Event], None]


def touch(reader: Reader, timeout: float, guide: Guide, label: str = "") -> Capture:
    guide(Event("place", label=label))
    return reader.capture(
        timeout,
        lambda: guide(Event("lift")),
        lambda done: guide(Event("receiving", done)),
        lambda: guide(WAITING),
    )


def touches(reader: Reader, labels: list[str], timeout: float, guide: Guide) -> list[Capture]:
    captures: list[Capture] = []
    for label in labels:
        if captures:
            reader.wait_for_lift(timeout)
        captures.append(touch(reader, timeout, guide, label))
    return captures


def enrol_at(
    reader: Reader, site: Site, request: Request, guide: Guide, count: int, timeout: float
) -> Enrolment:
    with site.open() as store:
        history = History(reader.info.identity).load(store)
    samples = _impressions(reader, history, count, timeout, guide)
    with site.open(write=True) as store:
        enrolment = enrol(store, request, samples)
        for sample in samples.values():
            history.credit(sample, enrolment.record.key)
        history.save(store)
    with suppress(ReaderError):  # a service that takes the reader back would judge the finger
        reader.wait_for_lift(LAST_LIFT)
    return enrolment


def _impressions(
    reader: Reader, history: History, count: int, timeout: float, guide: Guide
) -> dict[str, Sample]:
    """A faulty touch is asked for again. A poor one, or one that overlaps no other, counts half."""
    kept: dict[str, Sample] = {}
    worth, manifest = 0.0, current_manifest()
    for attempt in range(count * TOUCHES_AN_IMPRESSION):
        if attempt:
            reader.wait_for_lift(timeout, lambda: guide(WAITING))
        label = f"{len(kept) + 1} of {len(kept) + math.ceil(count - worth)}"
        sample = history.screen(touch(reader, timeout, guide, label), [manifest])
        if sample.quality.fault:
            reader.signal("refused")
        else:
            kept[f"touch {len(kept) + 1}"] = sample
            strays, _ = unlinked(list(kept.values()), manifest)
            usable = np.array([one.quality.usable for one in kept.values()])
            worth = (len(kept) + (usable & ~np.array(strays)).sum()) / 2
        guide(
            Event(
                "judged",
                min(worth / count, 1),
                quality=sample.quality,
                coverage=_coverage(kept, manifest),
            )
        )
        if worth >= count or len(kept) == MOST_IMPRESSIONS:
            return kept
    raise UnusableCaptureError(
        "too many touches were unusable, so nothing was enrolled. Run `fpedge reader selftest`."
    )


def _coverage(samples: dict[str, Sample], manifest: Manifest) -> float:
    views = [sample.template for sample in samples.values()]
    merged = mosaic(views, manifest.calibration) if views else None
    outlines = [cv2.convexHull(v.working_minutiae[:, :2].copy()) for v in [*views, merged] if v]
    return min(max(map(cv2.contourArea, outlines), default=0) / FINGERTIP, 1)
