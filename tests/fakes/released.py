"""The first release: what it stored (see data/released/make.py), and its code and docs."""

import hashlib
import json
import subprocess
from pathlib import Path

COMMIT = "1ea14ec"
TESTS = Path(__file__).parents[1]


def unpack_stores():
    """Into the working folder. Returns the key file."""
    subprocess.run(["tar", "-xf", TESTS / "data/released/released.tar.xz"], check=True)
    return Path("keys").absolute()


def unpack_release(folder):
    """False where this is not a clone with its history."""
    done = subprocess.run(["git", "archive", COMMIT], cwd=TESTS.parent, capture_output=True)
    if not done.returncode:
        subprocess.run(["tar", "-x"], input=done.stdout, cwd=folder, check=True)
    return not done.returncode


def differences(store, location, command):
    """The parts of what the release said of `store` that `location` does not bear out.

    `command` gives the JSON rows of a command. Rows may have gained fields, and the log entries.
    """
    said, found = json.loads(Path(f"{store}.json").read_text()), {}
    for part in ("people", "list", "schedule", "group", "log"):
        rows = command(part)[: len(said["log"]) if part == "log" else None]
        found[part] = [{field: row[field] for field in (said[part] or [row])[0]} for row in rows]
    with location.open() as opened:
        found["records"] = {
            f"{record.finger} of {person.name}": {
                "consent": record.consent,
                "sha256": hashlib.sha256(b"".join(record.views) + record.proxy).hexdigest(),
            }
            for person in opened.people()
            for record in opened.records_of(person.key)
        }

    def in_any_order(rows):
        return (
            rows if isinstance(rows, dict) else sorted(json.dumps(r, sort_keys=True) for r in rows)
        )

    return [part for part in said if in_any_order(said[part]) != in_any_order(found[part])]
