"""The whole benchmark, as one section after another."""

import platform
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fpedge import __version__
from fpedge.bench import galleries, processes
from fpedge.bench.images import time_images, write_synthetic
from fpedge.evaluation.dataset import image_files
from fpedge.inference.loading import backend_for, current_manifest
from fpedge.store import Location
from fpedge.system import board
from fpedge.system.parallel import core_count
from fpedge.system.paths import cache_folder

Section = dict[str, Any]

COMMANDS_AT, SERVICE_FROM = 100, 1000  # fingers


def run_suite(folders: Sequence[Path], dpi: float | None, most_fingers: int) -> Iterator[Section]:
    sizes = [*(10**n for n in range(7) if 10**n < most_fingers), most_fingers]
    throttled = board.throttlings()
    # Not in /tmp, which may be memory: the store's writes should cost what they do at the door.
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as name:
        scratch, files = Path(name), []
        for folder in folders or [write_synthetic(scratch / "synthetic")]:
            files += (own := image_files(folder))
            yield {"set": folder.resolve().name, **time_images(own, dpi)}
        if not (owners := galleries.owners_in(files, dpi)):
            owners = galleries.owners_in(image_files(write_synthetic(scratch / "synthetic")), None)
        location, strangers = Location.within(scratch), galleries.strangers_like(owners)
        for size in galleries.grow_store(location, owners, sizes):
            section = galleries.time_store(location, owners[:size], strangers)
            images = [owner.files[0] for owner in owners[:size]]
            if size >= min(SERVICE_FROM, most_fingers):
                service = processes.time_service(location, images)
                section |= service | {"ms": section["ms"] | service["ms"]}
            yield {"set": f"{size} finger{'s' * (size > 1)}", "fingers": size, **section}
            if size == min(COMMANDS_AT, most_fingers):
                yield {
                    "set": f"cold start, {size} people",
                    **processes.time_commands(location, images),
                }
    yield _machine(throttled)


def _machine(throttled_before: int | None) -> Section:
    manifest, throttled = current_manifest(), board.throttlings()
    backend = backend_for(manifest)
    return {
        "set": "machine",
        "board": board.name(),
        "machine": platform.machine(),
        "cores": core_count(),
        "threads": backend.threads,
        "back_end": backend.describe(),
        "python": platform.python_version(),
        "fpedge": __version__,
        "generation": manifest.generation,
        "model_bytes": {
            name: len(manifest.read(f"{name}.{backend.form}")) for name in manifest.networks
        },
        "peak_memory_mb": processes.peak_megabytes(Path("/proc/self/status").read_text()),
        "temperature_c": board.temperature(),
        "throttled": None
        if throttled is None
        else throttled != throttled_before or board.is_throttled(),
    }
