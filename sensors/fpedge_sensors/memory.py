"""What the tools have set or measured, kept so that every program finds its reader again."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from fpedge_sensors.errors import ReaderError


@dataclass
class Memory:
    credentials: list[list[int]] = field(default_factory=list)  # address and password, newest first
    dpi: dict[str, list[float]] = field(default_factory=dict)  # by identity

    @staticmethod
    def path() -> Path:
        return platformdirs.user_config_path("fpedge") / "readers.json"

    @classmethod
    def load(cls) -> "Memory":
        if not cls.path().exists():
            return cls()
        try:
            return cls(**json.loads(cls.path().read_bytes()))
        except (ValueError, TypeError) as error:
            raise ReaderError(f"{cls.path()} is damaged: {error}. Mend or restore it.") from error

    def save(self) -> None:
        write_json(self.path(), asdict(self))


def write_json(path: Path, value: Any) -> None:
    """For its owner alone; whole, and on the disk, before this returns."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        json.dump(value, draft, indent=2)
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Make a file's new name outlast a power cut."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
