"""Files that appear whole or not at all, whenever the power fails."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_SUFFIX = ".draft"


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A private file to fill, which takes the place of `path` if the block ends without error."""
    handle, name = tempfile.mkstemp(DRAFT_SUFFIX, f".{path.name}.", path.parent)
    try:
        give_to_folders_owner(Path(name))
        if os.geteuid() == 0 and path.exists() and (old := path.stat()).st_gid:
            os.fchown(handle, old.st_uid, old.st_gid)  # such as settings that the service reads
            os.fchmod(handle, old.st_mode & 0o660)
        yield Path(name)
        os.fsync(handle)
        os.replace(name, path)
    finally:
        os.close(handle)
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def write_whole(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    with drafted(path) as draft:
        draft.write_bytes(data)


def sweep_drafts(path: Path) -> None:
    """Remove what a killed writer of `path` left. The caller must hold off other writers."""
    for other in path.parent.iterdir():
        if other.name.startswith(f".{path.name}.") and other.suffix == DRAFT_SUFFIX:
            other.unlink()


def make_folder(path: Path) -> None:
    if not path.exists():
        make_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
        give_to_folders_owner(path)
        sync_folder(path.parent)


def give_to_folders_owner(path: Path) -> None:
    """What root writes in the service's folders must stay usable by the service."""
    folder = path.parent.stat()
    if os.geteuid() == 0 and not folder.st_mode & 0o077:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def sync_folder(path: Path) -> None:
    """Make a file's new name outlast a power cut."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
