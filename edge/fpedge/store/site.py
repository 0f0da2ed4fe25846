"""Where one device's store, key and settings are."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from fpedge.errors import LostError, StoreError
from fpedge.store.contents import DAMAGE, Store
from fpedge.store.keyring import Keyring
from fpedge.store.keys import Keys
from fpedge.store.locking import PATIENCE, locked
from fpedge.store.twins import FILES, Twin
from fpedge_sensors.files import make_folder, write_whole

UNPACKED = "file"  # the kind of entry that holds a settings file in a backup


@dataclass(frozen=True)
class Site:
    folder: Path
    keys: Keys
    settings: Mapping[str, Path] = field(default_factory=dict)  # files that a backup carries
    warn: Callable[[str], None] = lambda _: None
    actor: str = ""
    committed: set[str] = field(default_factory=set, compare=False)  # kinds of entry, so far

    @classmethod
    def within(cls, folder: Path) -> "Site":
        """For a demonstration: the key lies beside the store."""
        return cls(folder / "store", Keys(Keyring(folder / "keys")))

    def exists(self) -> bool:
        return any((self.folder / name).exists() for name in FILES)

    def stamp(self) -> object:
        """It changes with every commit."""
        found = []
        for name in FILES:
            with suppress(FileNotFoundError):
                one = (self.folder / name).stat()
                found.append((one.st_ino, one.st_mtime_ns, one.st_size))
        return found

    @contextmanager
    def open(
        self, write: bool = False, patience: float = PATIENCE, anew: bool = False
    ) -> Iterator[Store]:
        """One transaction, kept only if the block ends without error. Reading creates nothing.

        With `anew`, a store that cannot be opened is treated as absent.
        """
        if self.folder.exists() and not self.folder.is_dir():
            raise StoreError(f"{self.folder} is not a folder. Name the store's with --store.")
        if write:
            make_folder(self.folder)
        with ExitStack() as stack:
            if self.folder.exists():
                stack.enter_context(locked(self.folder, write, patience))
            paths = [self.folder / name for name in FILES if self.exists()]
            files = [stack.enter_context(closing(Twin(path, patience))) for path in paths]
            try:
                store = Store(self.folder, self.keys, files, patience)
            except StoreError:
                if not anew:
                    raise
                store = Store(self.folder, self.keys, [], patience)
            store.actor = self.actor
            yield store
            if store.faults:
                mend = "It is being mended" if write else "Run `fpedge doctor --repair`"
                self.warn(f"{store.faults[0]}; its other copy is in use. {mend}.")
                if write:
                    _note_damage(store)
            if write:
                store.commit()
                self.committed.update(store.changed_kinds())

    def finish_restoring(self) -> None:
        """Settings files are restored into the store, with all else, and written out from there."""
        with self.open(write=True) as store:
            for name in store.names(UNPACKED):
                path, data = self.settings.get(name), store.get(UNPACKED, name) or b""
                if path and path.exists() and path.read_bytes() != data:
                    write_whole(Path(f"{path}.before-restore"), path.read_bytes())
                if path:
                    write_whole(path, data)
                store.drop(UNPACKED, name)


def _note_damage(store: Store) -> None:
    with suppress(LostError):
        store.keep(DAMAGE, list(dict.fromkeys([*store.fact(DAMAGE, []), *store.faults]))[-20:])
