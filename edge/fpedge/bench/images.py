"""From a file to a template, and between templates, on one thread. We and the peer take turns."""

import importlib.util
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fpedge.api import compare
from fpedge.arrays import Floats
from fpedge.bench.stopwatch import Stopwatch
from fpedge.fingerprints.recent_frames import OWNED, UNOWNED
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_manifest, current_networks, current_skin
from fpedge.quality.assessment import Look, assess
from fpedge.quality.residue import Trace, stale_places
from fpedge.recognition.extractor import Extraction, Networks, extract
from fpedge.recognition.maps import Network
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.template import Template
from fpedge.synthetic.samples import sample_images
from fpedge.system.progress import progress

FINGERS, IMPRESSIONS = 10, 8
MOST_PAIRS, ROUNDS = 3200, 20
SEARCHED = 512
EXHAUSTIVE = "compare, each of a search"
PEERS = {"extract": "nbis-py extract", "compare": "nbis-py compare", EXHAUSTIVE: "nbis-py compare"}


def write_synthetic(folder: Path) -> Path:
    folder.mkdir()
    for finger in range(FINGERS):
        for number, image in enumerate(sample_images(finger, IMPRESSIONS)):
            cv2.imwrite(str(folder / f"{finger}_{number}.png"), image)
    return folder


def time_images(files: Sequence[Path], dpi: float | None) -> dict[str, Any]:
    cv2.setNumThreads(1)
    watch, plain = Stopwatch(), current_networks()
    inputs: Counter[str] = Counter()

    def watched(name: str) -> Network:
        network: Network = watch.timed(
            f"{name.removeprefix('slim_')} network", getattr(plain, name)
        )

        def run(given: Floats) -> Sequence[Floats]:
            inputs[name] += given.size
            return network(given)

        return run

    networks = Networks(plain.generation, **{n: watched(n) for n in current_manifest().networks})
    read = watch.timed("decode", load_scan)
    ours = watch.timed("extract", lambda path: extract(read(path, dpi), networks))
    screen, peer = watch.timed("quality", _screen), _nbis(watch)
    earlier: deque[Trace] = deque(maxlen=OWNED)
    screen(ours(files[0]), deque())
    watch.reset()
    inputs.clear()

    templates, peer_templates = [], []
    for path in progress(files, "timing images"):
        path.read_bytes()  # or whoever goes first would wait for the disk
        screen(seen := ours(path), earlier)
        templates.append(seen.template)
        if peer:
            peer_templates.append(peer(path, seen.template.dpi))
    _time_comparisons(watch, templates, peer_templates if all(peer_templates) else [])

    times, cost = watch.milliseconds(), current_manifest().multiplies
    return {
        "images": len(files),
        "ms": times,
        "times_faster_than_nbis": {
            stage: times[other]["mean"] / times[stage]["mean"]
            for stage, other in PEERS.items()
            if other in times
        },
        "gmac_an_image": sum(cost[name] * inputs[name] for name in inputs) / len(files) / 1e9,
        "largest_template_bytes": max(len(template.to_bytes()) for template in templates),
    }


def _time_comparisons(watch: Stopwatch, ours: list[Template], theirs: list[Any]) -> None:
    rng = np.random.default_rng(0)
    pairs = rng.permutation(np.column_stack(np.triu_indices(len(ours), 1)))[:MOST_PAIRS]
    gallery = Gallery([ours[n % len(ours)] for n in range(SEARCHED)])
    for part in np.array_split(pairs, ROUNDS):
        for a, b in part.tolist():
            watch.timed("compare", compare)(ours[a], ours[b])
        watch.timed(EXHAUSTIVE, gallery.evidence, SEARCHED)(ours[rng.integers(len(ours))])
        for a, b in part.tolist() if theirs else []:
            watch.timed("nbis-py compare", theirs[a].compare)(theirs[b])


def _screen(seen: Extraction, earlier: deque[Trace]) -> None:
    """As at a reader that has been touched with the images before."""
    trace = Trace.of(seen)
    stale_places(trace, list(earlier)[-UNOWNED - 1 :], earlier)
    earlier.append(trace)
    assess(seen.template, seen.template, Look.of(seen, current_skin()))


def _nbis(watch: Stopwatch) -> Callable[[Path, float], Any] | None:
    if importlib.util.find_spec("nbis") is None:
        return None
    import nbis

    @cache  # making one takes ten times as long as using it
    def extractor(dpi: float) -> Any:
        # Its optional extras are off, which is its fastest.
        settings = nbis.NbisExtractorSettings(
            min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=dpi
        )
        return nbis.new_nbis_extractor(settings)

    def run(path: Path, dpi: float) -> Any:
        work = watch.timed("nbis-py extract", extractor(dpi).extract_minutiae)
        try:
            return work(path.read_bytes())
        except nbis.NbisError:  # it reads fewer formats than we do
            return None

    return run
