"""Which store, key and settings a command or a program means."""

import os
import pwd
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fpedge.errors import StoreError
from fpedge.system.paths import Places

if TYPE_CHECKING:
    from fpedge.store import Location
    from fpedge.store.engine.keys import Keys

type PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Named:
    """The paths that were asked for. Where one is None, the usual one is meant."""

    store: Path | None
    config: Path | None
    key_file: Path | None

    @classmethod
    def of(
        cls,
        store: PathName | None = None,
        config: PathName | None = None,
        key_file: PathName | None = None,
    ) -> Named:
        """What is not given may be named in the environment."""

        def path(given: PathName | None, variable: str) -> Path | None:
            name = given or os.environ.get(variable)
            return Path(name).expanduser() if name else None

        return cls(
            path(store, "FPEDGE_STORE"),
            path(config, "FPEDGE_CONFIG"),
            path(key_file, "FPEDGE_KEY_FILE"),
        )

    def absolute(self) -> Named:
        """The same paths, whichever folder a program later moves to."""
        paths = self.store, self.config, self.key_file
        return Named(*(path.absolute() if path else None for path in paths))

    @property
    def places(self) -> Places:
        return Places.usual(store_is_named=bool(self.store))

    @property
    def store_folder(self) -> Path:
        return self.store or self.places.store

    @property
    def config_file(self) -> Path:
        return self.config or self.places.config

    def location(self, ask: Callable[[], str], passphrase: str | None = None) -> Location:
        """`ask` is called if a passphrase is needed, and neither given nor in FPEDGE_PASSPHRASE."""
        from fpedge.store import Location
        from fpedge.sync import open_ledger
        from fpedge_sensors.memory import Memory

        data = self.places.data
        if data.exists() and not (self.store or os.access(data, os.X_OK)):
            raise StoreError(f"the door's store in {data} is not yours to open. Use sudo.")
        self.share_reader_memory()
        return Location(
            self.store_folder,
            self._keys(ask, passphrase or os.environ.get("FPEDGE_PASSPHRASE")),
            {"readers.json": Memory.path(), "door.toml": self.config_file},
            operator(),
            if_absent="error" if self.store else "empty",
            sharing=open_ledger,
        )

    def share_reader_memory(self) -> None:
        """The service and whatever runs beside it must know the same passwords of modules."""
        if self.places == Places.system():
            os.environ.setdefault("FPEDGE_READERS_FILE", str(self.places.readers))

    def _keys(self, ask: Callable[[], str], passphrase: str | None) -> Keys:
        from fpedge.store.engine.keyring import CREDENTIAL, Keyring
        from fpedge.store.engine.keys import Keys

        lent = os.environ.get("CREDENTIALS_DIRECTORY")
        if lent and not self.key_file and Path(lent, CREDENTIAL).exists():
            ring = Keyring(Path(lent, CREDENTIAL), lent=True)
        else:
            ring = Keyring(self.key_file or self.places.keys)
        if passphrase:
            return Keys(ring, lambda: passphrase, "passphrase")
        return Keys(ring, ask, "key")


def prepare(location: Location, if_desk: Callable[[Location], object] = lambda _: None) -> None:
    """Complete a restore that was cut short. At a site's desk, call `if_desk` too."""
    from fpedge.store.settings import SETTINGS_FILE, STANDING

    unfinished, standing = location.read(
        lambda store: (store.names(SETTINGS_FILE), store.setting(STANDING))
    )
    if unfinished:
        from fpedge.admin.restore import write_settings_files

        write_settings_files(location)
    if standing.desk:
        if_desk(location)


def operator() -> str:
    """The user whom the log names for a change."""
    with suppress(KeyError):
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return f"user {os.getuid()}"
