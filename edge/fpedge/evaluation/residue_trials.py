"""Residue and scratches, simulated on a set's prints, at a door with one owner.

One owner has the lowest threshold that a door can have. Each frame is also judged with no
screening, which shows what there was to stop.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from fpedge.arrays import Floats, Grey
from fpedge.errors import EnrolmentError
from fpedge.evaluation.dataset import Trial
from fpedge.fingerprints.early_looks import tops_of
from fpedge.fingerprints.enrol import prepare
from fpedge.fingerprints.recent_frames import RecentFrames
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.verifier import verify, verify_top
from fpedge.inference.manifest import Manifest
from fpedge.synthetic.sampler import Sampler, blur, pixel
from fpedge.system.parallel import on_every_core
from fpedge_sensors.reader import Capture

CONTRASTS = (0.02, 0.4)
SMEAR = 2.0  # pixels that residue may lie from its touch
COVERED = (0.2, 0.6)  # of the frame, by a stranger
SCRATCHES = 25
ENROLLED = 4
TRIALS_A_DOOR = 5

Tally = Counter[tuple[str, str]]


def try_residue(
    trial: Trial, manifest: Manifest, trials: int, looks: bool = False
) -> dict[str, dict[str, int]]:
    """With `looks`, each frame also gets the early looks of a serial reader."""

    def door(number: int) -> Tally:
        count = min(TRIALS_A_DOOR, trials - number * TRIALS_A_DOOR)
        return _Door(trial, manifest, number, looks).run(count)

    doors = range(-(-trials // TRIALS_A_DOOR))
    tally: Tally = Counter()
    for one in on_every_core(door, doors, f"{trial.dataset.name}: residue"):
        tally.update(one)
    return {kind: {f: n for (of, f), n in tally.items() if of == kind} for kind, _ in tally}


class _Door:
    def __init__(self, trial: Trial, manifest: Manifest, number: int, looks: bool) -> None:
        self._looks = looks
        self._manifest, self._rng = manifest, np.random.default_rng([10, number])
        self._tally: Tally = Counter()
        fingers = trial.dataset.fingers
        owner = self._rng.choice(np.flatnonzero(np.bincount(fingers) > 1))
        own = [trial.samples[n] for n in self._rng.permutation(np.flatnonzero(fingers == owner))]
        count = min(ENROLLED, len(own) // 2)
        self._enrolled, self._later = own[:count], own[count:]
        self._strangers = [trial.samples[n] for n in np.flatnonzero(fingers != owner)]

    def run(self, trials: int) -> Tally:
        if not (searcher := self._enrol(self._enrolled)):
            return self._tally
        for _ in range(trials):
            first, *others = (self._later[n] for n in self._rng.permutation(len(self._later)))
            left = residue(self._sampler(first), first.scan.pixels)
            covered = under_touch(self._sampler(first), left, self._stranger())
            frames = {"alone": left, "under_a_stranger": covered}
            if others:
                frames["owner_twice"] = others[0].scan.pixels
            for kind, frame in frames.items():
                self._judge(kind, frame, searcher, [*self._enrolled, *others[1:], first])
        self._scratched(trials)
        return self._tally

    def _scratched(self, trials: int) -> None:
        spoil = scratches(self._sampler(self._enrolled[0]))
        count = self._rng.choice([1, len(self._enrolled)])
        samples = [Sample.read(spoil(sample.scan.pixels)) for sample in self._enrolled[:count]]
        if not (searcher := self._enrol(samples)):
            return
        for number in range(trials):
            frame = self._stranger() if number else residue(self._sampler(samples[0]), None)
            self._judge("scratches", spoil(frame), searcher, [])

    def _judge(self, kind: str, frame: Grey, searcher: Searcher, after: list[Sample]) -> None:
        recent = RecentFrames()
        for touch in after:
            recent.credit(touch, "owner")
        capture = Capture(frame, 500, "unknown", frame)
        tops = (recent.screen_top(top, searcher.manifests) for top in tops_of(capture))
        early = self._looks and any(top and verify_top(top, searcher) for top in tops)
        sample = recent.screen(capture, searcher.manifests)
        result = verify(sample, searcher).result
        unscreened = verify(replace(sample, stale=np.zeros(0)), searcher).result
        figures = {"trials": True, "opened": result == "match"}
        figures |= {"opened_unscreened": unscreened == "match", "failures": result == "no-match"}
        if self._looks:
            figures["opened_early"] = early
        self._tally.update({(kind, name): int(count) for name, count in figures.items()})

    def _enrol(self, samples: list[Sample]) -> Searcher | None:
        try:
            named = {str(n): sample for n, sample in enumerate(samples)}
            return Searcher.of([prepare("owner", "", named, self._manifest).record])
        except EnrolmentError:
            return None

    def _stranger(self) -> Grey:
        return self._strangers[self._rng.integers(len(self._strangers))].scan.pixels

    def _sampler(self, sample: Sample) -> Sampler:
        rows, columns = sample.scan.pixels.shape
        return Sampler(self._rng, (rows, columns))


def residue(sampler: Sampler, touch: Grey | None) -> Grey:
    """What `touch` leaves on the sensor; with None, the sensor is clean."""
    left: Floats = np.full(sampler.shape, 230, np.float32)
    if touch is not None:
        paper, slip = float(np.percentile(touch, 90)), sampler.between(0, SMEAR)
        move = np.column_stack([np.eye(2), _vector(slip * np.exp(1j * sampler.between(0, 7)))])
        mark = cv2.warpAffine(touch.astype(np.float32) - paper, move, touch.shape[::-1])
        left = paper + sampler.between(*CONTRASTS) * blur(mark, sampler.between(0.1, 1))
    return _grey(left + sampler.between(0, 2) * sampler.blobs(1, 1))


def under_touch(sampler: Sampler, frame: Grey, finger: Grey) -> Grey:
    """`finger` covers the frame from one side."""
    reach = (sampler.plane() * np.exp(1j * sampler.between(0, 7))).real
    share = ((np.quantile(reach, sampler.between(*COVERED)) - reach) / 12 + 0.5).clip(0, 1)
    middle = (np.array(finger.shape[::-1]) - 1) / 2
    fitted = cv2.getRectSubPix(finger, frame.shape[::-1], middle.tolist())
    return _grey(share * fitted + (1 - share) * frame)


def scratches(sampler: Sampler) -> Callable[[Grey], Grey]:
    """Puts the same scratches on every image."""
    glass = np.zeros((2000, 2000), np.uint8)
    for _ in range(SCRATCHES):
        width = int(sampler.rng.integers(1, 4))
        cv2.line(glass, pixel(sampler.point()), pixel(sampler.point()), 255, width, cv2.LINE_AA)
    depth, shade = sampler.between(0.4, 1) / 255, 0 if sampler.chance(0.7) else 255

    def spoil(image: Grey) -> Grey:
        share = depth * glass[: image.shape[0], : image.shape[1]]
        return _grey(share * shade + (1 - share) * image)

    return spoil


def _vector(place: complex) -> list[float]:
    return [place.real, place.imag]


def _grey(values: Floats) -> Grey:
    return np.rint(values).clip(0, 255).astype(np.uint8)
