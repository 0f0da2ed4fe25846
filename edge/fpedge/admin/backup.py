"""Write a backup, holding the store only for moments, and never while the file is written."""

import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import json

from fpedge.access.dates import iso
from fpedge.access.events import Kind
from fpedge.errors import InputError, LostError
from fpedge.store import Location, Repository, phrase, settings
from fpedge.store.backup_file import RELEASED_VERSION, BackupWriter, Heading
from fpedge.store.engine.vault import describe, kind_of
from fpedge.store.records import FINGER
from fpedge.store.search_index import CATALOGUE
from fpedge.store.touches import TOUCH
from fpedge.system.progress import progress
from fpedge_sensors.files import drafted

LOST = "lost"  # the kind of entry that names what was too damaged to go in
BATCH_BYTES = 4 << 20  # that are read under one hold of the lock
ENTRY_BYTES = 1024  # that each counts for besides, so that a batch of small ones is quick too

Name = tuple[str, str]  # of an entry: its kind, and its own; or a lost index and ""

logger = logging.getLogger(__name__)


def back_up(
    location: Location,
    file: Path,
    show: Callable[[str | None, int], None],
    new_phrase: bool = False,
    shown_phrase: str | None = None,
) -> list[str]:
    """Returns what was too damaged to go in. `show` gets any new phrase, and the fingers' count.

    `shown_phrase` is a new phrase that the owner has already seen.
    """
    with location.open(write=True) as store:  # a released store is upgraded first
        store.require_seal()
        known = None if new_phrase or shown_phrase else store.setting(settings.RECOVERY_KEY)
        origin = store.origin
    is_released = _require_replaceable(file, origin)
    words = None if known else shown_phrase or phrase.new_phrase()
    recipient = phrase.public_key(words) if words else str(known)
    made = iso(datetime.now(UTC))
    with drafted(file) as draft, draft.open("wb") as output:
        writer, copy = BackupWriter(output, recipient, origin), _Copy()
        total = location.read(_count_entries)
        for (kind, name), value in progress(copy.entries(location), "backing up", total):
            writer.add(kind, name, value)
        for name, path in location.settings.items():
            if path.exists():
                writer.add(settings.SETTINGS_FILE, name, path.read_bytes())
        own = {settings.RECOVERY_KEY.name: recipient, settings.LAST_BACKUP.name: made}
        for name, text in (own | {settings.ORIGIN.name: origin}).items():
            writer.add(settings.SETTING, name, json.encode(text))
        writer.add(LOST, "", json.encode(sorted(copy.lost)))
        writer.finish(made)
        # Shown before it takes effect: no backup may depend on a phrase that nobody saw.
        show(words, copy.fingers)
        if is_released:
            _set_aside(file)
    with location.open(write=True) as store:
        if words:
            store.set_setting(settings.RECOVERY_KEY, recipient)
        store.set_setting(settings.LAST_BACKUP, made)
        store.note(Kind.BACKED_UP, detail="under a new phrase" if words else None)
        return [store.directory.with_names(describe(*name)) for name in sorted(copy.lost)]


class _Copy:
    """Reads a store in batches, and then what changed meanwhile, until it is of one moment."""

    def __init__(self) -> None:
        self.lost: set[Name] = set()
        self._read: dict[str, dict[str, int]] = {}  # by index, each entry's version
        self._whole: dict[str, int | None] = {}  # the version at which each index was all read

    @property
    def fingers(self) -> int:
        held = sum(len(names) for index, names in self._read.items() if kind_of(index) == FINGER)
        return held - sum(kind == FINGER and bool(name) for kind, name in self.lost)

    def entries(self, location: Location) -> Iterator[tuple[Name, bytes | None]]:
        """None withdraws an entry that came earlier."""
        size = BATCH_BYTES
        while size >= BATCH_BYTES:
            batch, size = [], 0
            with location.open() as store:
                for name, value in self._unread(store):
                    batch.append((name, value))
                    size += len(value or b"") + ENTRY_BYTES
                    if size >= BATCH_BYTES:
                        break
            yield from batch

    def _unread(self, store: Repository) -> Iterator[tuple[Name, bytes | None]]:
        for index in sorted({*_backed_up(store), *self._read}):
            if index in self._whole and self._whole[index] == store.index_version(index):
                continue
            self.lost.discard((index, ""))
            try:
                listed = store.listed(index)
            except LostError:
                self.lost.add((index, ""))
                listed = {}
            read, kind = self._read.setdefault(index, {}), kind_of(index)
            for name in sorted({name for name, _ in listed.items() ^ read.items()}):
                self.lost.discard((kind, name))
                if name in listed:
                    read[name] = listed[name]
                    yield (kind, name), self._value(store, (kind, name))
                else:
                    del read[name]
                    yield (kind, name), None
            self._whole[index] = store.index_version(index)

    def _value(self, store: Repository, name: Name) -> bytes | None:
        try:
            return store.get(*name)
        except LostError:
            self.lost.add(name)
            return None


def _backed_up(store: Repository) -> list[str]:
    """The indexes of all but what a restore makes anew."""
    return [index for index in store.indexes() if kind_of(index) not in (CATALOGUE, TOUCH)]


def _count_entries(store: Repository) -> int:
    count = 0
    for index in _backed_up(store):
        with suppress(LostError):
            count += len(store.listed(index))
    return count


def _require_replaceable(file: Path, origin: str) -> bool:
    """Returns whether it is a backup of the first release, which does not say whose it is."""
    with suppress(FileNotFoundError), file.open("rb") as earlier:
        if not (heading := Heading.read(earlier)):
            raise InputError(f"{file} exists, and is not a backup. Name a new file.")
        if heading.version == RELEASED_VERSION:
            return True
        if not heading.is_from(origin):
            raise InputError(f"{file} is a backup of another store. Name a new file.")
    return False


def _set_aside(file: Path) -> None:
    names = (Path(f"{file}.before-upgrade{f'-{n}' if n > 1 else ''}") for n in itertools.count(1))
    file.rename(aside := next(name for name in names if not name.exists()))
    logger.warning("%s held a backup from before the upgrade, which is now %s.", file, aside)
