"""Copies of a store's files, kept in its folder before a change that is hard to undo."""

import shutil
from pathlib import Path

from fpedge.store.engine.mirrored_db import FILES
from fpedge_sensors.files import drafted, make_folder, sweep_drafts

SNAPSHOTS = "snapshots"


def take(folder: Path, label: str) -> None:
    make_folder(copy := folder / SNAPSHOTS / label)
    for name in FILES:
        sweep_drafts(copy / name)
        if (folder / name).exists():
            with drafted(copy / name) as draft:
                shutil.copyfile(folder / name, draft)


def drop(folder: Path, label: str) -> None:
    shutil.rmtree(folder / SNAPSHOTS / label, ignore_errors=True)


def drop_all(folder: Path) -> None:
    if (folder / SNAPSHOTS).exists():
        shutil.rmtree(folder / SNAPSHOTS)
