"""Keep a sure match as a further view of its finger, which follows the skin and the networks.

Only trusted views vouch for a new one, and only for minutiae close to those they pair with.
So no chain of touches can carry a record off to other skin.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.inference.generations import pack, shipped_manifest
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.recognition.matcher import Gallery, paired_minutiae
from fpedge.recognition.template import Template
from fpedge.store import Record, Site, Store
from fpedge.store.contents import NETWORKS
from fpedge.store.log import note_change
from fpedge.store.vault import FINGER
from fpedge.workflows.roll import CARRIED, Roll, made_by
from fpedge.workflows.sample import Sample

MARGIN = 30  # over the threshold: a thousand times rarer than a false accept
FAMILIAR = 400  # a touch that scores this against any view has nothing to teach
REACH = 50.0  # pixels from a paired minutia
BEYOND = 6.0  # pixels outside the paired minutiae's outline, for a view that will be trusted
MOST_LEARNED = 4  # then the oldest goes


@dataclass(frozen=True)
class Lesson:
    record: Record
    view: Template
    carried: bool = False  # from the networks that the finger was enrolled under to newer ones

    def taught_to(self, record: Record) -> Record:
        data = self.view.to_bytes()
        if not self.carried:
            learned = tuple(dict.fromkeys([*record.learned, data]))
            return replace(record, learned=learned[-MOST_LEARNED:])
        if data in record.carried or len(made_by(self.view.generation, record.carried)) >= CARRIED:
            return record
        return replace(record, carried=(*record.carried, data))


def lesson_in(sample: Sample, record: Record, roll: Roll) -> Lesson | None:
    """What there is to learn from a `sample` that matched `record`."""
    probe, current, *earlier = sample.template, *roll.manifests
    if roll.is_current(record):
        known = Gallery(made_by(probe.generation, record.views)).evidence(probe)
        if current.calibration.score(known).max() >= FAMILIAR:
            return None
        places = _vouched_places(sample, record, current, roll.threshold)
        return Lesson(record, probe.only(probe.near(places, REACH))) if len(places) else None
    for manifest in earlier if sample.quality.usable else []:  # these few must serve for good
        if len(places := _vouched_places(sample, record, manifest, roll.threshold)):
            kept = probe.near(places, REACH) & _within(probe, places)
            return Lesson(record, probe.only(kept), carried=True) if kept.any() else None
    return None


def _vouched_places(sample: Sample, record: Record, manifest: Manifest, threshold: float) -> Floats:
    """Where the sample pairs with the record's trusted views; nowhere unless the match is sure."""
    if not (views := made_by(manifest.generation, record.trusted_views)):
        return np.zeros(0)
    probe = sample.read_by(manifest)
    scores = manifest.calibration.score(Gallery(views).evidence(probe))
    if scores.max() < threshold + MARGIN:
        return np.zeros(0)
    vouching = [views[index] for index in np.flatnonzero(scores >= threshold)]
    return probe.poses[0, [ours for view in vouching for ours, _ in paired_minutiae(probe, view)]]


def _within(probe: Template, places: Floats) -> Flags:
    outline = cv2.convexHull(np.column_stack([places.real, places.imag]))
    depths = [cv2.pointPolygonTest(outline, xy, True) for xy in probe.working_minutiae[:, :2]]
    return np.array(depths) >= -BEYOND


def remember(store: Store, lessons: Iterable[Lesson]) -> None:
    """A record that was deleted or replaced since it matched stays so."""
    for lesson in lessons:
        record = store.record(lesson.record.key)
        if record and record.templates == lesson.record.templates:
            if lesson.carried and store.fact("carried to") != lesson.view.generation:
                store.snapshot(f"before-{lesson.view.generation}")
                store.keep("carried to", lesson.view.generation)
            keep_networks(store)
            store.add(lesson.taught_to(record))


def switch_networks(site: Site, switch: Callable[[], None], generation: str) -> None:
    """Only if every enrolled finger's networks are at hand, whichever are then in use."""
    with site.open(write=True) as store:
        if store.names(FINGER):
            keep_networks(store)
            Roll(store).require_complete()
        note_change(store, "model", detail=f"generation {generation}")
    switch()


def keep_networks(store: Store) -> None:
    """No release will bring a user's own networks, so the store keeps those that it needs."""
    manifest = current_manifest()
    if not (shipped_manifest(manifest.generation) or manifest.generation in store.names(NETWORKS)):
        store.put(NETWORKS, manifest.generation, pack(manifest))
