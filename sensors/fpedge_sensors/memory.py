"""What the tools have set or measured, kept so that every program finds its reader again."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import platformdirs

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.files import write_whole


@dataclass
class Memory:
    credentials: list[list[int]] = field(default_factory=list)  # address and password, newest first
    dpi: dict[str, list[float]] = field(default_factory=dict)  # by identity

    @staticmethod
    def path() -> Path:
        usual = platformdirs.user_config_path("fpedge") / "readers.json"
        return Path(os.environ.get("FPEDGE_READERS_FILE") or usual)

    @classmethod
    def load(cls) -> Memory:
        if not cls.path().exists():
            return cls()
        try:
            return cls(**json.loads(cls.path().read_bytes()))
        except (ValueError, TypeError) as error:
            raise ReaderError(f"{cls.path()} is damaged: {error}. Mend or restore it.") from error

    def save(self) -> None:
        write_whole(self.path(), json.dumps(asdict(self), indent=2).encode())
