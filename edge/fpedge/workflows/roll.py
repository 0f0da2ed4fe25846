"""Enrolled fingers, ready to be searched."""

from collections.abc import Iterable

import numpy as np

from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import threshold
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template
from fpedge.store import Record


class Roll:
    def __init__(self, records: Iterable[Record], manifest: Manifest) -> None:
        self.records = list(records)
        self._manifest = manifest
        templates = [Template.from_bytes(data) for r in self.records for data in r.templates]
        manifest.require_own(templates)
        self._gallery = Gallery(templates)
        self._owners = [record for record in self.records for _ in record.templates]
        self.threshold = threshold(len(templates))

    def search(self, probe: Template) -> tuple[float, list[Record]]:
        """The best score, and the owner of each impression over the threshold, best first."""
        self._manifest.require_own([probe])
        scores = self._manifest.calibration.score(self._gallery.evidence(probe))
        passed = np.flatnonzero(scores >= self.threshold)
        ranked = passed[np.argsort(-scores[passed])]
        return float(scores.max(initial=0)), [self._owners[index] for index in ranked]
