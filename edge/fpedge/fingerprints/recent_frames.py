"""What a reader has shown lately, against which each new frame is screened."""

import hashlib
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.files import load_scan
from fpedge.imaging.scan import Scan
from fpedge.inference.loading import current_networks
from fpedge.inference.manifest import Manifest
from fpedge.quality.residue import FAINTER, Trace, is_shifted_copy, stale_places
from fpedge.recognition.extractor import extract
from fpedge.recognition.template import Template
from fpedge.store import Repository
from fpedge.store.touches import SLOTS, StoredTouch, read_touches

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

OWNED, UNOWNED = SLOTS, 4  # touches of enrolled fingers, and frames of anything else
DIGESTS = 640  # that are kept of this process's own frames, two for each
HEAD_EDGES, EDGE = 1500, 8  # a frame's head ends after so many steps of so many grey levels
# In the top of a frame, ridges count only if they are about as bold as this reader's touches are.
LEAST_BOLDNESS, USUAL_LEVEL, MOST_FAINT = 0.4, 100, 0.5


@dataclass(frozen=True, eq=False)
class _Frame:
    digest: str
    trace: Trace
    record: str = ""  # the key of the enrolled finger that it showed
    cut_short: bool = False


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
        self._stored: set[str] = set()  # all that the store held at the last `follow`

    def follow(self, store: Repository) -> None:
        """Take in the touches that other processes have stored."""
        known = self._stored.union(self._matched)
        touches = read_touches(store, reader_name(self._identity))
        for touch in touches:
            if touch.record and touch.digests[-1] not in known:
                trace = Trace(Template.from_bytes(touch.template), touch.strengths)
                self._owned.append(_Frame(touch.digests[-1], trace, touch.record, touch.cut_short))
        # Last, so that a touch which cannot be read is an error every time, and not only once.
        self._stored = {digest for touch in touches for digest in touch.digests}

    def screen(self, capture: Capture, manifests: Sequence[Manifest]) -> Sample:
        """The frame, less whatever was on the sensor before this touch."""
        digest = _digest(capture.raw)
        sample = Sample.of(load_scan(capture.image, capture.dpi), digest=digest)
        sample = replace(sample, head=_head_digest(capture.raw))
        # A folder starts from its first file each time that it is opened.
        repeated = digest in self._shown or bool(self._identity and self._matched_before(digest))
        if not len(sample.template.rows):
            self._note(sample, _whatever_is_in(sample.scan))
            return sample
        if repeated:
            return replace(sample, repeated=True)
        recent = [frame.trace for frame in self._recent() if frame.digest != digest]
        if capture.idle is not None:
            recent.append(_whatever_is_in(load_scan(capture.idle, capture.dpi)))
        older = [frame.trace for frame in self._owned]
        for manifest in manifests:
            own = [_readable(traces, manifest) for traces in (recent, older)]
            if any(own):
                sample = sample.without(stale_places(sample.trace_by(manifest), *own))
        self._note(sample, sample.trace)
        return sample

    def screen_top(self, top: Capture, manifests: Sequence[Manifest]) -> Sample | None:
        """The first rows of a frame, or None if any of it might be from an earlier touch.

        It is stricter than `screen`, which sees a frame's boldest ridges and knows it undamaged.
        """
        head = _head_digest(top.raw)
        if not head or head in self._shown or self._matched_before(head):
            return None
        sample = Sample.of(load_scan(top.image, top.dpi))
        if sample.quality.fault:
            return None
        recent = self._recent()
        for manifest in manifests:
            every = (*self._unowned, *self._owned)
            frames = [frame for frame in every if manifest.reads(frame.trace.template.generation)]
            now = sample.trace_by(manifest) if frames else sample.trace
            if len(stale_places(now, [frame.trace for frame in frames], [])) or any(
                is_shifted_copy(now, frame.trace, frame in recent) for frame in frames
            ):
                return None
        faint = sample.trace.levels < self._least_level()
        if faint.mean() > MOST_FAINT:
            return None
        return sample.without(sample.trace.template.poses[0, faint])

    def unplaced_residue(self, sample: Sample, record: str | None) -> Floats:
        """What may be left of that finger's last touch, if its frame was cut short.

        Where its minutiae lay is not known then, so all that is far fainter may be its residue.
        """
        last = next((frame for frame in reversed(self._owned) if frame.record == record), None)
        if not (last and last.cut_short):
            return np.zeros(0)
        return sample.trace.template.poses[0, sample.trace.levels <= FAINTER * last.trace.level]

    def credit(self, sample: Sample, record: str) -> StoredTouch:
        """Note that a screened frame showed an enrolled finger, and return what to store of it."""
        others = [frame for frame in self._unowned if frame.digest != sample.digest]
        self._unowned = deque(others, UNOWNED)
        self._owned.append(_Frame(sample.digest, sample.trace, record, sample.cut_short))
        self._matched += _digests(sample)
        template = replace(sample.trace.template, texture=None).to_bytes()
        return StoredTouch(
            record, _digests(sample), template, sample.trace.strengths, cut_short=sample.cut_short
        )

    def _matched_before(self, digest: str) -> bool:
        """Whether a frame with that digest has shown an enrolled finger, in any process."""
        return digest in self._stored or digest in self._matched

    def _recent(self) -> list[_Frame]:
        """The frames whose residue may be as bold as they were."""
        return [*self._unowned, *list(self._owned)[-1:]]

    def _least_level(self) -> float:
        from statistics import median  # slow to import, and only a reader's frames need it

        levels = [frame.trace.level for frame in self._owned] or [USUAL_LEVEL]
        unplaced = [FAINTER * frame.trace.level for frame in self._owned if frame.cut_short]
        return max([LEAST_BOLDNESS * median(levels), *unplaced])

    def _note(self, sample: Sample, trace: Trace) -> None:
        self._shown += _digests(sample)
        if trace.strengths:
            self._unowned.append(_Frame(sample.digest, trace))


def reader_name(identity: str | None) -> str:
    return identity or "files"


def _readable(traces: Iterable[Trace], manifest: Manifest) -> list[Trace]:
    return [trace for trace in traces if manifest.reads(trace.template.generation)]


def _digests(sample: Sample) -> tuple[str, ...]:
    return (sample.head, sample.digest) if sample.head else (sample.digest,)


def _digest(pixels: Grey) -> str:
    return hashlib.blake2b(pixels.tobytes(), digest_size=8).hexdigest()


def _head_digest(raw: Grey) -> str:
    """Of a frame up to its first ridges, since blank rows are alike in all. Empty with none."""
    pixels = raw.ravel()
    edges = np.flatnonzero(np.abs(np.diff(pixels.astype(np.int16))) >= EDGE)
    return _digest(pixels[: edges[HEAD_EDGES]]) if len(edges) > HEAD_EDGES else ""


def _whatever_is_in(scan: Scan) -> Trace:
    return Trace.of(extract(scan, current_networks(), insist=True))
