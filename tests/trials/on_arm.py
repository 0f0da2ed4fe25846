"""The same decisions on Arm: python tests/trials/on_arm.py FOLDER... -- PYTHON THERE

Fingers are enrolled here. Each back end, here and there, then verifies each finger's last
impression and as many strangers' against a copy of that store, through `fpedge verify`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fpedge.evaluation.dataset import read_dataset

FINGERS = 10  # of each folder; every second one stays a stranger


def fpedge(python, *arguments):
    command = [*python, "-m", "fpedge", "--json", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(folders, there, scratch):
    os.environ["FPEDGE_KEY_FILE"], store, probes = str(scratch / "keys"), scratch / "store", []
    for dataset in map(read_dataset, folders):
        for finger in range(min(FINGERS, dataset.fingers.max() + 1)):
            own = [f for f, n in zip(dataset.files, dataset.fingers, strict=True) if n == finger]
            probes.append(own[-1])
            if finger % 2:
                fpedge(
                    [sys.executable],
                    "--store",
                    store,
                    "enroll",
                    f"{dataset.name} {finger}",
                    *own[:4],
                )
    for backend in ("onnxruntime", "litert"):
        ours, theirs = (
            fpedge(
                python,
                "--store",
                shutil.copytree(store, scratch / f"{backend}{n}"),
                "--backend",
                backend,
                "verify",
                "--no-learn",
                *probes,
            )
            for n, python in enumerate(([sys.executable], there))
        )
        pairs = list(zip(ours, theirs, strict=True))
        yield {
            "backend": backend,
            "images": len(pairs),
            "matches": sum(row["result"] == "match" for row in theirs),
            "same_decisions": sum(
                (a["result"], a["user"]) == (b["result"], b["user"]) for a, b in pairs
            ),
            "largest_change_of_a_match": max(
                abs(b["score"] / a["score"] - 1) for a, b in pairs if a["user"]
            ),
        }


if __name__ == "__main__":
    split, agreed = sys.argv.index("--"), True
    with tempfile.TemporaryDirectory() as folder:
        for row in compare(map(Path, sys.argv[1:split]), sys.argv[split + 1 :], Path(folder)):
            print(json.dumps(row), flush=True)
            agreed &= row["same_decisions"] == row["images"]
    sys.exit(not agreed)
