"""Enrolled fingers, ready to be searched."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from fpedge.arrays import Floats
from fpedge.errors import ModelError
from fpedge.inference.generations import manifests_for
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template, embeddings, generation_of
from fpedge.store import Record, Store
from fpedge.store.contents import NETWORKS
from fpedge.workflows.sample import Sample

SHORTLIST = 3000  # views that a search compares in full; beyond this the embedding picks them
LEARNED_HELP = 25  # what a learned view can add to the trusted ones' score: it never acts alone
CARRIED = 4  # views from which a finger no longer needs the networks that it was enrolled under


class Shelf:
    """The views that one generation of networks made."""

    def __init__(self, records: Sequence[Record], manifest: Manifest) -> None:
        self.manifest, self._records = manifest, records
        own = [
            (Template.from_bytes(data), owner, n >= len(record.trusted_views))
            for owner, record in enumerate(records)
            for n, data in enumerate(record.views)
            if generation_of(data) == manifest.generation
        ]
        self.views = [view for view, _, _ in own]
        self._owners = np.array([owner for _, owner, _ in own], int)
        self._learned = np.array([learned for _, _, learned in own], bool)

    def scores(self, probe: Template, most: int = SHORTLIST) -> Floats:
        """Each record's best."""
        if len(self.views) <= most:
            chosen, gallery = np.arange(len(self.views)), self._gallery
        else:
            chosen = np.argpartition(self._embeddings @ -probe.embedding, most)[:most]
            gallery = Gallery([self.views[index] for index in chosen])
        scores = self.manifest.calibration.score(gallery.evidence(probe))
        best = np.zeros((2, len(self._records)))
        np.maximum.at(best, (self._learned[chosen].view(np.uint8), self._owners[chosen]), scores)
        trusted, learned = best
        return np.maximum(trusted, np.minimum(learned, trusted + LEARNED_HELP))

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery(self.views)

    @cached_property
    def _embeddings(self) -> Floats:
        return embeddings(self.views)


class Roll:
    def __init__(self, records: Iterable[Record], manifests: Sequence[Manifest]) -> None:
        """The first of `manifests` is the current one."""
        self.records, self.manifests = list(records), manifests
        self.shelves = [Shelf(self.records, manifest) for manifest in manifests]
        self.threshold = threshold(sum(len(shelf.views) for shelf in self.shelves))

    @classmethod
    def of(cls, store: Store, records: Iterable[Record]) -> "Roll":
        records = list(records)
        needed = {generation_of(view) for record in records for view in record.trusted_views}
        return cls(records, manifests_for(needed, lambda name: store.get(NETWORKS, name)))

    def search(self, sample: Sample) -> list[tuple[float, Record]]:
        """Best first: the records over the threshold, or else the nearest one."""
        scores = np.zeros(len(self.records))
        for shelf in (shelf for shelf in self.shelves if shelf.views):
            scores = np.maximum(scores, shelf.scores(sample.read_by(shelf.manifest)))
            if scores.max() >= self.threshold and self.is_current(self.records[scores.argmax()]):
                break
        ranked = np.argsort(-scores)[: max(int((scores >= self.threshold).sum()), 1)]
        return [(float(scores[index]), self.records[index]) for index in ranked]

    def is_current(self, record: Record) -> bool:
        generation = self.manifests[0].generation
        enrolled_under = generation_of(record.templates[0])
        return enrolled_under == generation or len(made_by(generation, record.carried)) >= CARRIED

    def stranded(self) -> list[Record]:
        """Those that none of the networks at hand can match."""
        known = {manifest.generation for manifest in self.manifests}
        return [r for r in self.records if known.isdisjoint(map(generation_of, r.trusted_views))]

    def require_networks(self) -> None:
        if stranded := self.stranded():
            generation = generation_of(stranded[0].templates[0])
            raise ModelError(
                f"the networks of generation {generation} are missing, "
                f"which {len(stranded)} finger(s) need. Install the latest fpedge."
            )


def made_by(generation: str, views: Iterable[bytes]) -> list[Template]:
    return [Template.from_bytes(data) for data in views if generation_of(data) == generation]
