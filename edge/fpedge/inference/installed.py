"""The networks that a user has installed: a folder for each, and the order in which they came."""

import hashlib
import os
import shutil
from pathlib import Path

from fpedge.inference.manifest import FILE_NAME, SHIPPED, Manifest
from fpedge.system.paths import Places
from fpedge_sensors.files import write_whole

ORDER = "installed"


def installed() -> list[Path]:
    """The last is in use. The first is the shipped one."""
    order = _home() / ORDER
    names = order.read_text().split() if os.path.exists(order) else []  # there may be no home
    return [SHIPPED, *(order.with_name(name) for name in names)]


def push(manifest: Manifest) -> None:
    """It takes effect with one rename, once every file is on the disk."""
    text = (manifest.folder / FILE_NAME).read_bytes()
    folder = _home() / hashlib.sha256(text).hexdigest()[:16]
    for file, _ in manifest.hashes:
        write_whole(folder / file, manifest.read(file))
    write_whole(folder / FILE_NAME, text)
    _keep([*installed(), folder])


def pop() -> None:
    *earlier, last = installed()
    _keep(earlier)
    if last not in earlier:
        shutil.rmtree(last, ignore_errors=True)


def _keep(folders: list[Path]) -> None:
    write_whole(_home() / ORDER, "".join(f"{one.name}\n" for one in folders[1:]).encode())


def _home() -> Path:
    """Whoever may not read the door's folder has their own."""
    return Places.usual(store_is_named=True).data / "models"
