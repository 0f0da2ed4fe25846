"""Where one device's store, key and settings are, and the ways to open that store."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fpedge.errors import BusyError, LostError, StoreError
from fpedge.store import migrations
from fpedge.store.engine import snapshots
from fpedge.store.engine.header import needs_passphrase
from fpedge.store.engine.keyring import Keyring
from fpedge.store.engine.keys import Keys
from fpedge.store.engine.locking import PATIENCE, POLL_SECONDS, locked
from fpedge.store.engine.mirrored_db import FILES, VERSION, DatabaseFile, has_journal
from fpedge.store.repository import Repository, Sharing, no_sharing
from fpedge.store.settings import DAMAGE
from fpedge_sensors.files import make_folder

BEFORE_MIGRATION = f"before-format-{VERSION}"  # a snapshot
READ_PATIENCE = 1.0  # seconds for which a read without the lock is tried again
MOST_DAMAGE = 20  # faults that are remembered

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Location:
    folder: Path
    keys: Keys
    settings: Mapping[str, Path] = field(default_factory=dict)  # files that a backup carries
    actor: str = ""
    may_run_door: bool = True  # else whatever opens it or changes its mode is refused
    # Where there is no store: a change makes one, it is empty, or a missing folder is an error.
    if_absent: Literal["create", "empty", "error"] = "create"
    sharing: Callable[[Repository], Sharing] = no_sharing
    committed: set[str] = field(default_factory=set, compare=False)  # kinds of entry, so far

    @classmethod
    def within(cls, folder: Path) -> Location:
        """For a demonstration: the key lies beside the store."""
        return cls(folder / "store", Keys(Keyring(folder / "keys")))

    def exists(self) -> bool:
        return any((self.folder / name).exists() for name in FILES)

    def stamp(self) -> object:
        """A value that changes with every commit."""
        found = []
        for name in FILES:
            with suppress(FileNotFoundError):
                one = (self.folder / name).stat()
                found.append((one.st_ino, one.st_mtime_ns, one.st_size))
        return found

    @contextmanager
    def open(
        self, write: bool = False, patience: float = PATIENCE, anew: bool = False
    ) -> Iterator[Repository]:
        """One transaction, kept only if the block ends without error. It holds the folder's lock.

        With `anew`, a store that cannot be opened is treated as absent.
        """
        self._require_folder()
        write = write and (self.if_absent == "create" or self.exists())
        self._ask_passphrase(anew)
        if write:
            make_folder(self.folder)
        with ExitStack() as stack:
            if self.folder.exists():
                stack.enter_context(locked(self.folder, write, patience))
            store = self._opened(stack, patience, anew)
            if write and store.format < VERSION:
                self._commit_migration(store, patience)
                store = self._opened(stack, patience, anew)
            yield store
            if write:
                _remember_damage(store)
                store.commit(patience)
                self.committed.update(store.changed_kinds())
            store.drop_cycles()
        if write:
            logger.debug("committed %s", ", ".join(sorted(store.changed_kinds())) or "nothing")
        _report_damage(store, write)

    def read[T](self, work: Callable[[Repository], T]) -> T:
        """Do `work` on the store without its lock, and so without waiting for a writer.

        Rows are authenticated and never reused, so whatever reads at all is of one commit.
        If a writer tears the read, `work` is run again.
        """
        self._require_folder()
        if has_journal(self.folder):  # if its writer is dead, a locked read rolls it back
            with suppress(StoreError), self.open(patience=0):
                pass
        deadline = time.monotonic() + READ_PATIENCE
        choices = itertools.cycle([FILES, FILES[1:], FILES[:1]])
        while True:
            stamp, names = self.stamp(), next(choices)

            def is_changing(stamp: object = stamp) -> bool:
                return has_journal(self.folder) or self.stamp() != stamp

            with ExitStack() as stack:
                # A commit writes the files in turn, so while it lasts one of them is whole.
                files = self._files(stack, None, names if has_journal(self.folder) else FILES)
                try:
                    result = work(store := self._repository(files, is_changing))
                    break
                except StoreError as error:
                    torn = isinstance(error, BusyError) or is_changing()
                    if not torn or time.monotonic() > deadline:
                        raise
            time.sleep(POLL_SECONDS)
        store.drop_cycles()
        if store.faults and not is_changing():
            _report_damage(store, mended=False)
        return result

    def _require_folder(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise StoreError(f"{self.folder} is not a folder. Name the store's with --store.")
        if self.if_absent == "error" and not self.folder.exists():
            raise StoreError(
                f"no store there: {self.folder} does not exist. Check --store or FPEDGE_STORE."
            )

    def _ask_passphrase(self, anew: bool) -> None:
        """Before the lock is taken, since a person may be slow to type it."""
        if not self.keys.has_asked:
            with ExitStack() as stack, suppress(*[StoreError] if anew else []):
                if needs_passphrase(self._files(stack, None)):
                    self.keys.passphrase  # noqa: B018

    def _files(
        self, stack: ExitStack, patience: float | None, names: tuple[str, ...] = FILES
    ) -> list[DatabaseFile]:
        paths = [self.folder / name for name in names] if self.exists() else []
        return [stack.enter_context(closing(DatabaseFile(path, patience))) for path in paths]

    def _opened(self, stack: ExitStack, patience: float, anew: bool) -> Repository:
        try:
            return self._repository(self._files(stack, patience))
        except StoreError as error:
            if isinstance(error, BusyError) or not anew:
                raise
            return self._repository([])

    def _repository(
        self, files: list[DatabaseFile], is_changing: Callable[[], bool] = lambda: False
    ) -> Repository:
        """A store of the released format is migrated, in memory."""
        store = Repository(self.folder, self.keys, files, is_changing)
        store.actor, store.open_sharing = self.actor, self.sharing
        store.may_run_door = self.may_run_door
        if store.format < VERSION:
            migrations.migrate_store(store)
        return store

    def _commit_migration(self, store: Repository, patience: float) -> None:
        before = self.stamp()
        try:
            store.snapshot(BEFORE_MIGRATION)
            _remember_damage(store)
            store.commit(patience)
        except (StoreError, OSError) as error:
            if self.stamp() == before:
                snapshots.drop(self.folder, BEFORE_MIGRATION)  # it may be what fills the disk
            raise StoreError(
                f"the store in {self.folder} could not be upgraded, and nothing was changed: "
                f"{str(error).rstrip('.')}. That needs free space of twice the store's size."
            ) from error


def _remember_damage(store: Repository) -> None:
    if store.faults:
        with suppress(LostError):
            known = dict.fromkeys([*store.setting(DAMAGE), *store.faults])
            store.set_setting(DAMAGE, list(known)[-MOST_DAMAGE:])


def _report_damage(store: Repository, mended: bool) -> None:
    if store.faults:
        mend = "It has been mended" if mended else "Run `fpedge doctor --repair`"
        logger.warning("%s; its other copy is in use. %s.", store.faults[0], mend)
