"""Latency and memory on one thread, beside nbis-py where that is installed."""

import importlib.util
import itertools
import platform
import resource
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import cv2
import numpy as np

from fpedge.api import compare
from fpedge.imaging.files import load_scan
from fpedge.inference import onnxruntime_backend
from fpedge.inference.loading import current_manifest, current_networks, current_skin
from fpedge.inference.manifest import NETWORKS
from fpedge.quality.assessment import Look, assess
from fpedge.quality.residue import Trace, stale_places
from fpedge.recognition.extractor import Extraction, Networks, extract
from fpedge.recognition.template import Template
from fpedge.store import Record, Site
from fpedge.synthetic.samples import sample_images
from fpedge.workflows.history import OWNED, UNOWNED
from fpedge.workflows.roll import Roll

MOST_PAIRS = 3200
STORE_SIZES = (10, 100, 1000)
IMPRESSIONS = 4
SEARCHES = 10

P = ParamSpec("P")
T = TypeVar("T")


class Stopwatch:
    def __init__(self) -> None:
        self._laps: dict[str, list[float]] = defaultdict(list)

    def timed(self, stage: str, work: Callable[P, T]) -> Callable[P, T]:
        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            began = time.perf_counter()
            result = work(*args, **kwargs)
            self._laps[stage].append(1000 * (time.perf_counter() - began))
            return result

        return run

    def reset(self) -> None:
        self._laps.clear()

    def milliseconds(self) -> dict[str, dict[str, float]]:
        return {
            stage: {
                "mean": float(np.mean(laps)),
                **{f"p{share}": float(np.percentile(laps, share)) for share in (50, 95, 99)},
            }
            for stage, laps in self._laps.items()
        }


@contextmanager
def synthetic_folder(fingers: int = 10) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "synthetic")
        folder.mkdir()
        for finger in range(fingers):
            for number, image in enumerate(sample_images(finger, IMPRESSIONS)):
                cv2.imwrite(str(folder / f"{finger}_{number}.png"), image)
        yield folder


def time_images(files: Sequence[Path], dpi: float | None) -> tuple[dict[str, Any], list[Template]]:
    """From a file to a template, and between templates; we and the peer take turns."""
    cv2.setNumThreads(1)
    watch, plain = Stopwatch(), current_networks()
    networks = Networks(
        plain.generation,
        watch.timed("minutiae network", plain.minutiae),
        watch.timed("descriptor network", plain.descriptor),
        plain.embedding,
    )
    read = watch.timed("decode", load_scan)
    ours = watch.timed("extract", lambda path: extract(read(path, dpi), networks))
    screen, peer = watch.timed("screen", _screen), _nbis(watch)
    earlier: deque[Trace] = deque(maxlen=OWNED)
    screen(ours(files[0]), deque())
    watch.reset()

    templates, peer_templates = [], []
    for path in files:
        seen = ours(path)
        screen(seen, earlier)
        templates.append(seen.template)
        if peer:
            peer_templates.append(peer(path, templates[-1].dpi))
    our_compare = watch.timed("compare", compare)
    peer_compare = watch.timed("nbis-py compare", lambda a, b: a.compare(b))
    for pairs in _pair_rounds(len(files)):
        for a, b in pairs:
            our_compare(templates[a], templates[b])
        for a, b in pairs if peer and all(peer_templates) else []:
            peer_compare(peer_templates[a], peer_templates[b])

    times = watch.milliseconds()
    speed_up = {
        stage: times[f"nbis-py {stage}"]["mean"] / times[stage]["mean"]
        for stage in ("extract", "compare")
        if f"nbis-py {stage}" in times
    }
    return {"images": len(files), "ms": times, "times_faster_than_nbis": speed_up}, templates


def _screen(seen: Extraction, earlier: deque[Trace]) -> None:
    """As at a reader that has been touched with the images before."""
    trace = Trace.of(seen)
    stale_places(trace, list(earlier)[-UNOWNED - 1 :], earlier)
    earlier.append(trace)
    assess(seen.template, seen.template, Look.of(seen, current_skin()))


def _pair_rounds(count: int) -> list[list[list[int]]]:
    pairs = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(count, 1)))
    return [part.tolist() for part in np.array_split(pairs[:MOST_PAIRS], 20)]


def _nbis(watch: Stopwatch) -> Callable[[Path, float], Any] | None:
    if importlib.util.find_spec("nbis") is None:
        return None
    import nbis

    def run(path: Path, dpi: float) -> Any:
        # Its optional extras are off, which is its fastest.
        settings = nbis.NbisExtractorSettings(
            min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=dpi
        )
        work = watch.timed("nbis-py extract", nbis.new_nbis_extractor(settings).extract_minutiae)
        try:
            return work(path.read_bytes())
        except nbis.NbisError:  # it reads fewer formats than we do
            return None

    return run


def time_stores(templates: Sequence[Template]) -> dict[str, Any]:
    """Stores of four impressions a finger, filled by repeating `templates`."""
    watch = Stopwatch()
    stored = itertools.cycle([template.to_bytes() for template in templates])
    for fingers in STORE_SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            with Site.within(Path(scratch)).open(write=True) as store:
                for n in range(fingers):
                    impressions = tuple(itertools.islice(stored, IMPRESSIONS))
                    store.add(Record(str(n), "right-index", "", impressions))
            for probe in templates[:SEARCHES]:
                roll = watch.timed(f"open {fingers} fingers", _open_roll)(Path(scratch))
                watch.timed(f"search {fingers} fingers", roll.shelves[0].scores)(probe)
    return {"ms": watch.milliseconds()}


def _open_roll(folder: Path) -> Roll:
    with Site.within(folder).open() as store:
        return Roll.of(store, store.read().records.values())


def describe_machine() -> dict[str, Any]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "machine": platform.machine(),
        "back_end": f"onnxruntime {onnxruntime_backend.VERSION}, 1 thread",
        "model_bytes": sum(len(current_manifest().read_network(name)) for name in NETWORKS),
        "peak_memory_mb": round(peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)),
    }
