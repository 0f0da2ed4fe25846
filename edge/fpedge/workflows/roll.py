"""Enrolled fingers, ready to be searched."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from fpedge.arrays import Floats
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template, embeddings
from fpedge.store import Record

SHORTLIST = 3000  # views that a search compares in full; beyond this the embedding picks them
LEARNED_HELP = 25  # what a learned view can add to the enrolled ones' score: it never acts alone


class Roll:
    def __init__(self, records: Iterable[Record], manifest: Manifest) -> None:
        self.records = list(records)
        self.manifest = manifest
        self._views = [Template.from_bytes(data) for r in self.records for data in r.views]
        manifest.require_own(self._views)
        self._owners = np.repeat(np.arange(len(self.records)), [len(r.views) for r in self.records])
        self._learned = np.array(
            [n >= len(r.enrolled_views) for r in self.records for n in range(len(r.views))],
            bool,
        )
        self.threshold = threshold(len(self._views))

    def search(self, probe: Template, most: int = SHORTLIST) -> tuple[float, list[Record]]:
        """The best score, and the owner of each view over the threshold, best first."""
        self.manifest.require_own([probe])
        if len(self._views) <= most:
            chosen, gallery = np.arange(len(self._views)), self._gallery
        else:
            chosen = np.argpartition(self._embeddings @ -probe.embedding, most)[:most]
            gallery = Gallery([self._views[index] for index in chosen])
        scores = self.manifest.calibration.score(gallery.evidence(probe))
        owners, learned = self._owners[chosen], self._learned[chosen]
        vouched = np.zeros(len(self.records))
        np.maximum.at(vouched, owners[~learned], scores[~learned])
        scores = np.minimum(scores, vouched[owners] + LEARNED_HELP)
        passed = np.flatnonzero(scores >= self.threshold)
        ranked = owners[passed[np.argsort(-scores[passed])]]
        return float(scores.max(initial=0)), [self.records[index] for index in ranked]

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery(self._views)

    @cached_property
    def _embeddings(self) -> Floats:
        return embeddings(self._views)
