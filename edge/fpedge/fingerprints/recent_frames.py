"""What a reader has shown lately, against which each new frame is screened."""

import hashlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fpedge.fingerprints.sample import Sample
from fpedge.imaging.files import load_scan
from fpedge.imaging.scan import Scan
from fpedge.inference.loading import current_networks
from fpedge.inference.manifest import Manifest
from fpedge.quality.residue import Trace, stale_places
from fpedge.recognition.extractor import extract
from fpedge.recognition.template import Template
from fpedge.store import Repository
from fpedge.store.touches import SLOTS, StoredTouch, read_touches

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

OWNED, UNOWNED = SLOTS, 4  # touches of enrolled fingers, and frames of anything else
DIGESTS = 320  # more than the store holds, or those that fell out would seem new


@dataclass(frozen=True)
class _Frame:
    digest: str
    trace: Trace


class RecentFrames:
    """One reader's last frames.

    Enrolled fingers' touches are also stored, so that another process knows their residue.
    Nothing that a stranger does can push those out, and nothing of a stranger is stored.
    """

    def __init__(self, identity: str | None = None) -> None:
        self._identity = identity
        self._owned: deque[_Frame] = deque(maxlen=OWNED)
        self._unowned: deque[_Frame] = deque(maxlen=UNOWNED)
        self._shown: deque[str] = deque(maxlen=DIGESTS)
        self._matched: deque[str] = deque(maxlen=DIGESTS)

    def follow(self, store: Repository) -> None:
        """Take in the touches that other processes have stored."""
        known = set(self._matched)
        for touch in read_touches(store, reader_name(self._identity)):
            if touch.record and touch.digests[-1] not in known:
                trace = Trace(Template.from_bytes(touch.template), touch.strengths)
                self._owned.append(_Frame(touch.digests[-1], trace))
            self._matched += [digest for digest in touch.digests if digest not in known]

    def screen(self, capture: Capture, manifests: Sequence[Manifest]) -> Sample:
        """The frame, less whatever was on the sensor before this touch."""
        digest = hashlib.blake2b(capture.raw.tobytes(), digest_size=8).hexdigest()
        sample = Sample.of(load_scan(capture.image, capture.dpi), digest=digest)
        # A folder starts from its first file each time that it is opened.
        repeated = digest in self._shown or bool(self._identity and digest in self._matched)
        if not len(sample.template.rows):
            self._note(digest, _whatever_is_in(sample.scan))
            return sample
        if repeated:
            return replace(sample, repeated=True)
        recent = [f.trace for f in (*self._unowned, *list(self._owned)[-1:]) if f.digest != digest]
        if capture.idle is not None:
            recent.append(_whatever_is_in(load_scan(capture.idle, capture.dpi)))
        older = [frame.trace for frame in self._owned]
        for manifest in manifests:
            own = [
                [trace for trace in traces if manifest.reads(trace.template.generation)]
                for traces in (recent, older)
            ]
            if any(own):
                sample = sample.without(stale_places(sample.trace_by(manifest), *own))
        self._note(digest, sample.trace)
        return sample

    def credit(self, sample: Sample, record: str) -> StoredTouch:
        """Note that a screened frame showed an enrolled finger, and return what to store of it."""
        others = [frame for frame in self._unowned if frame.digest != sample.digest]
        self._unowned = deque(others, UNOWNED)
        self._owned.append(_Frame(sample.digest, sample.trace))
        self._matched.append(sample.digest)
        template = replace(sample.trace.template, texture=None).to_bytes()
        return StoredTouch(record, (sample.digest,), template, sample.trace.strengths)

    def _note(self, digest: str, trace: Trace) -> None:
        self._shown.append(digest)
        if trace.strengths:
            self._unowned.append(_Frame(digest, trace))


def reader_name(identity: str | None) -> str:
    return identity or "files"


def _whatever_is_in(scan: Scan) -> Trace:
    return Trace.of(extract(scan, current_networks(), insist=True))
