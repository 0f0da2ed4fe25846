"""Keep a sure match as a further view of its finger, which follows the skin and the networks.

A learned view opens the door as an enrolled one does, so a frame that is spliced from two fingers
must teach nothing of use to the second. Each learned view overlaps an enrolled one, conflicts with
none that it overlaps, and ends close to the minutiae that were paired.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import CARRIED, Searcher, is_current, readable_by
from fpedge.inference.generations import pack, shipped_manifest
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.recognition.conflict import conflicts, shows_skin
from fpedge.recognition.matcher import paired_minutiae
from fpedge.recognition.pairing import pair_up
from fpedge.recognition.template import Template, distances
from fpedge.store import Record, Repository
from fpedge.store.contents import NETWORKS
from fpedge.store.settings import CARRIED_TO

MARGIN = 10  # over the threshold: ten times rarer than a false accept
OVERLAPPING = 35  # the score from which a view is taken to share skin with a sure match
ALIKE = 0.3  # the descriptors of paired minutiae that vouch for the skin round them,
REACH = 70.0  # up to these pixels away
NEW_SHARE = 0.1  # of a touch's skin that makes it worth keeping,
FAMILIAR = 130  # as does scoring under this, since skin changes
MOST_LEARNED, MOST_LEARNED_IF_LARGE = 24, 4

CARRYING_MARGIN, CARRYING_REACH = 30, 50.0  # a carried view becomes an enrolled one
BEYOND = 6.0  # pixels that it reaches outside the paired minutiae's outline


@dataclass(frozen=True)
class TemplateUpdate:
    """A match, without its image. What it teaches is worked out once the door has answered."""

    record: Record
    readings: tuple[tuple[Manifest, Template], ...]  # by the current networks first
    threshold: float

    @classmethod
    def of(
        cls, sample: Sample, record: Record, score: float, searcher: Searcher
    ) -> TemplateUpdate | None:
        carrying = not searcher.is_current(record)
        if score < searcher.threshold + MARGIN or (carrying and not sample.quality.usable):
            return None
        manifests = searcher.manifests if carrying else searcher.manifests[:1]
        return cls(
            record, tuple((one, sample.read_by(one)) for one in manifests), searcher.threshold
        )

    def applied_to(self, record: Record) -> Record:
        (current, probe), *earlier = self.readings
        if is_current(record, current):
            return _with_learned(record, probe, current)
        for manifest, reading in earlier:
            if len(places := _vouched_places(reading, record, manifest, self.threshold)):
                return _with_carried(record, probe, places, current)
        return record


def _with_learned(record: Record, probe: Template, manifest: Manifest) -> Record:
    enrolled, learned = _enrolled_views(record, manifest), readable_by(manifest, record.learned)
    views = enrolled + learned
    scores = manifest.scorer.against(probe, views, OVERLAPPING)
    if not probe.texture or scores[: len(enrolled)].max(initial=0) < OVERLAPPING:
        return record
    skin = probe.texture.places[probe.texture.clarity > 0]
    known, vouched = np.zeros(len(skin), bool), []
    for view in (views[index] for index in np.flatnonzero(scores >= OVERLAPPING)):
        pairing = pair_up(probe, view)
        if not pairing or conflicts(probe, view, pairing):
            return record
        if view.texture:  # one that has none is worth learning again
            known |= shows_skin(view, pairing.alignment.move(skin)[0])
        alike = pairing.likeness[pairing.ours, pairing.theirs] > ALIKE
        vouched.append(probe.poses[0, pairing.ours[alike]])
    paired = np.concatenate(vouched)
    new = ~known & (distances(skin, paired) <= REACH)
    if not len(paired) or (new.mean() < NEW_SHARE and scores.max() >= FAMILIAR):
        return record
    view = probe.where(lambda places: distances(places, paired) <= REACH)
    kept = list(record.learned)
    if len(kept) >= (MOST_LEARNED_IF_LARGE if probe.is_large else MOST_LEARNED):
        kept.remove(_least_needed(kept, learned, scores[len(enrolled) :]))
    return replace(record, learned=tuple(dict.fromkeys([*kept, view.to_bytes()])))


def _least_needed(kept: list[bytes], readable: Sequence[Template], scores: Floats) -> bytes:
    """One that cannot open alone; else the one most like the new view; else the oldest."""
    counting = [view.to_bytes() for view in readable if view.texture]
    if len(counting) < len(kept):
        return next(data for data in kept if data not in counting)
    return kept[int(scores.argmax())] if scores.max() >= OVERLAPPING else kept[0]


def _with_carried(record: Record, probe: Template, paired: Floats, current: Manifest) -> Record:
    outline = cv2.convexHull(np.column_stack([paired.real, paired.imag]))

    def vouched(places: Floats) -> Flags:
        depths = [cv2.pointPolygonTest(outline, (z.real, z.imag), True) for z in places.tolist()]
        return (np.array(depths) >= -BEYOND) & (distances(places, paired) <= CARRYING_REACH)

    view = probe.where(vouched)
    if not view.packed or len(readable_by(current, record.carried)) >= CARRIED:
        return record
    return replace(record, carried=tuple(dict.fromkeys([*record.carried, view.to_bytes()])))


def _vouched_places(
    probe: Template, record: Record, manifest: Manifest, threshold: float
) -> Floats:
    """Where the probe pairs with the record's enrolled views; nowhere unless the match is sure."""
    views = _enrolled_views(record, manifest)
    scores = manifest.scorer.against(probe, views, threshold)
    if scores.max(initial=0) < threshold + CARRYING_MARGIN:
        return np.zeros(0)
    vouching = [views[index] for index in np.flatnonzero(scores >= threshold)]
    return probe.poses[0, [ours for view in vouching for ours, _ in paired_minutiae(probe, view)]]


def _enrolled_views(record: Record, manifest: Manifest) -> list[Template]:
    return readable_by(manifest, record.templates + record.mosaics + record.carried)


def apply_updates(store: Repository, updates: Iterable[TemplateUpdate]) -> None:
    """Write what matches have taught. A record that was deleted or replaced since stays so."""
    for update in updates:
        record = store.record(update.record.key)
        if not record or record.templates != update.record.templates:
            continue
        if (updated := update.applied_to(record)) == record:
            continue
        generation = update.readings[0][0].generation
        if updated.carried != record.carried and store.setting(CARRIED_TO) != generation:
            store.snapshot(f"before-{generation}")
            store.set_setting(CARRIED_TO, generation)
        keep_networks(store)
        store.write_record(updated)


def keep_networks(store: Repository) -> None:
    """Keep a user's own networks in the store, since no release will bring them."""
    manifest = current_manifest()
    if not (shipped_manifest(manifest.generation) or store.has(NETWORKS, manifest.generation)):
        store.put(NETWORKS, manifest.generation, pack(manifest))
