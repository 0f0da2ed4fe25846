"""Where things are kept: in the user's own folders, or where `fpedge install` puts them."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

CONFIG, KEYS, SEALED_KEYS = "door.toml", "keys", "keys.cred"
ROOT = Path("/")


def cache_folder() -> Path:
    """For what can be made again. systemd names a service's own."""
    return Path(os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_path("fpedge"))


@dataclass(frozen=True)
class Places:
    data: Path
    settings: Path

    @classmethod
    def system(cls, root: Path | None = None) -> Places:
        return cls((root or ROOT) / "var/lib/fpedge", (root or ROOT) / "etc/fpedge")

    @classmethod
    def usual(cls, store_is_named: bool = False) -> Places:
        """Once the service is installed, a command must not quietly work on another store."""
        system = cls.system()
        if system.config.exists() and (not store_is_named or os.access(system.data, os.R_OK)):
            return system
        return cls(platformdirs.user_data_path("fpedge"), platformdirs.user_config_path("fpedge"))

    @property
    def store(self) -> Path:
        return self.data / "store"

    @property
    def config(self) -> Path:
        return self.settings / CONFIG

    @property
    def keys(self) -> Path:
        return self.settings / (SEALED_KEYS if (self.settings / SEALED_KEYS).exists() else KEYS)

    @property
    def readers(self) -> Path:
        return (self.data if self == self.system() else self.settings) / "readers.json"
