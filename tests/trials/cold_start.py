"""A cold `fpedge verify IMAGE` with 100 people, against the import of its libraries.

python -m trials.cold_start
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from fpedge.bench import galleries, processes
from fpedge.bench.images import write_synthetic
from fpedge.bench.stopwatch import Stopwatch
from fpedge.evaluation.dataset import image_files
from fpedge.inference.backends import CPU, LITERT, VARIABLE, asking_for
from fpedge.store import Location

PEOPLE = 100
ALWAYS = (
    "click, cryptography.hazmat.primitives.ciphers.aead, cv2, msgspec, numpy, PIL.Image, "
    "platformdirs, sqlite3"
)
LIBRARIES = {CPU: f"{ALWAYS}, onnxruntime", LITERT: f"{ALWAYS}, ai_edge_litert.interpreter"}


def measure(backend, owners, folder):
    """Each back end has a store of its own, so that each has as much to learn."""
    location, watch = Location.within(folder), Stopwatch()
    list(galleries.grow_store(location, owners, [PEOPLE]))
    with asking_for(VARIABLE, backend.name):
        found = processes.time_commands(location, [owner.files[0] for owner in owners])
    for _ in range(processes.RUNS):
        command = [sys.executable, "-c", f"import {LIBRARIES[backend]}"]
        watch.timed("all", subprocess.run)(command, check=True)
    verify = found["ms"]["fpedge verify"]["p50"]
    return {
        "median_ms": {name: round(times["p50"]) for name, times in found["ms"].items()},
        "in_imports_of_numpy_cv2_onnxruntime": round(found["verify_in_imports"], 2),
        "in_imports_of_all_its_libraries": round(verify / watch.milliseconds()["all"]["p50"], 2),
        "peak_mb": found["verify_peak_mb"],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        owners = galleries.owners_in(image_files(write_synthetic(Path(name, "prints"))), None)
        print(json.dumps({b.name: measure(b, owners, Path(name, b.name)) for b in LIBRARIES}))
