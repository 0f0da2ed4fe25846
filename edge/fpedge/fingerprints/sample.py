"""One capture, extracted and screened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.imaging.files import ImageSource, load_scan
from fpedge.imaging.scan import Scan
from fpedge.inference.loading import current_networks, current_skin, load_networks
from fpedge.inference.manifest import Manifest
from fpedge.quality.assessment import REPEATED, Look, Quality, assess
from fpedge.quality.residue import REACH, Trace, fixed_places
from fpedge.recognition.extractor import Networks, extract
from fpedge.recognition.template import Template, distances


@dataclass(frozen=True)
class Sample:
    """It holds the image, so it lives in memory only, and no longer than it is needed."""

    scan: Scan
    trace: Trace = field(repr=False)
    look: Look
    digest: str = ""  # of a reader's frame
    head: str = ""  # the digest of its first rows
    cut_short: bool = False  # the rest of that frame was lost
    repeated: bool = False  # the reader has sent this very frame before
    stale: Floats = field(default_factory=lambda: np.zeros(0))  # what is not new, as x + iy
    _earlier: dict[Manifest, Trace] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, scan: Scan, networks: Networks | None = None, digest: str = "") -> Sample:
        seen = extract(scan, networks or current_networks())
        return cls(scan, Trace.of(seen), Look.of(seen, current_skin()), digest)

    @classmethod
    def read(cls, image: ImageSource, dpi: float | None = None) -> Sample:
        return cls.of(load_scan(image, dpi))

    def without(self, places: Floats) -> Sample:
        return replace(self, stale=np.r_[self.stale, places]) if len(places) else self

    @cached_property
    def template(self) -> Template:
        """Of the ridges that are new to this touch."""
        return self._fresh(self.trace.template)

    @cached_property
    def quality(self) -> Quality:
        if self.repeated:
            return Quality(hint=REPEATED, fault=True)
        return assess(self.trace.template, self.template, self.look)

    def read_by(self, manifest: Manifest) -> Template:
        """As `template`, by any generation's networks."""
        return self._fresh(self.trace_by(manifest).template)

    def trace_by(self, manifest: Manifest) -> Trace:
        if manifest.generation == self.trace.template.generation:
            return self.trace
        if manifest not in self._earlier:
            self._earlier[manifest] = Trace.of(extract(self.scan, load_networks(manifest)))
        return self._earlier[manifest]

    def patch(self) -> Grey:
        from fpedge.proxy.hfom import cut_patch  # it brings the generator, which no touch needs

        return cut_patch(self.scan.pixels, self.template.middle)

    def _fresh(self, template: Template) -> Template:
        if not len(self.stale):
            return template
        return template.where(lambda places: distances(places, self.stale) > REACH)


def best_first(samples: Iterable[Sample]) -> list[Sample]:
    """Dry and wet prints come after every standard one."""
    return sorted(samples, key=lambda s: (s.quality.condition != "standard", -s.quality.score))


def without_marks(samples: Sequence[Sample]) -> Iterable[Sample]:
    """A finger moves between impressions. Scratches, dirt and old residue do not."""
    traces = [sample.trace for sample in samples]
    for sample, own in zip(samples, traces, strict=True):
        others = [trace for trace in traces if trace != own]
        cleaned = sample.without(fixed_places(own, others))
        # If nothing moved, these are copies of one touch.
        yield sample if cleaned.quality.fault else cleaned
