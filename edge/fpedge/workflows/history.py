"""What a reader has shown lately, against which each new frame is screened."""

import hashlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fpedge.imaging.files import load_scan
from fpedge.imaging.scan import Scan
from fpedge.inference.loading import current_networks
from fpedge.inference.manifest import Manifest
from fpedge.quality.residue import Trace, stale_places
from fpedge.recognition.extractor import extract
from fpedge.recognition.template import Template
from fpedge.store import Store
from fpedge.store.traces import StoredTrace, Traces, read_traces, write_traces
from fpedge.store.vault import FINGER
from fpedge.workflows.sample import Sample

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

OWNED, UNOWNED = 12, 4  # touches of enrolled fingers, and frames of anything else
DIGESTS = 256


@dataclass(frozen=True)
class _Frame:
    digest: str
    trace: Trace
    key: str = ""  # of the record whose finger it showed


class History:
    """Enrolled fingers' touches are also stored, so that another process knows their residue.

    Nothing that a stranger does can push those out, and nothing of a stranger is stored.
    """

    def __init__(self, identity: str | None = None) -> None:
        self._identity = identity
        self._owned: deque[_Frame] = deque(maxlen=OWNED)
        self._unowned: deque[_Frame] = deque(maxlen=UNOWNED)
        self._shown: deque[str] = deque(maxlen=DIGESTS)
        self._matched: deque[str] = deque(maxlen=DIGESTS)

    def load(self, store: Store) -> "History":
        traces = read_traces(store, reader_name(self._identity))
        known = {frame.digest for frame in self._owned}
        self._matched += [digest for digest in traces.digests if digest not in self._matched]
        for key, digest, template, strengths in (
            t for t in traces.touches if t.digest not in known
        ):
            trace = Trace(Template.from_bytes(bytes.fromhex(template)), bytes.fromhex(strengths))
            self._owned.append(_Frame(digest, trace, key))
        return self

    def save(self, store: Store) -> None:
        touches = [
            StoredTrace(f.key, f.digest, f.trace.template.to_bytes().hex(), f.trace.strengths.hex())
            for f in self._owned
            if f.key in store.names(FINGER, beside=f.key)
        ]
        write_traces(store, reader_name(self._identity), Traces(list(self._matched), touches))

    def screen(self, capture: "Capture", manifests: Sequence[Manifest]) -> Sample:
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

    def credit(self, sample: Sample, key: str) -> None:
        """That screened frame was of this enrolled finger."""
        others = [frame for frame in self._unowned if frame.digest != sample.digest]
        self._unowned = deque(others, UNOWNED)
        self._owned.append(_Frame(sample.digest, sample.trace, key))
        self._matched.append(sample.digest)

    def _note(self, digest: str, trace: Trace) -> None:
        self._shown.append(digest)
        if trace.strengths:
            self._unowned.append(_Frame(digest, trace))


def reader_name(identity: str | None) -> str:
    return identity or "files"


def _whatever_is_in(scan: Scan) -> Trace:
    return Trace.of(extract(scan, current_networks(), insist=True))
