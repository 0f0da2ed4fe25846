"""The board and folder that a store is in, by which a copy of the store is told from it."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from fpedge.system import board

# A Pi's or a Jetson's own number comes first, since a cloned card takes the other along.
SERIALS = ("proc/device-tree/serial-number", "etc/machine-id")


class Place(Struct, frozen=True):
    board: str
    folder: str

    @classmethod
    def of(cls, folder: Path) -> Place:
        return cls(_serial(), str(folder.resolve()))

    def continues(self, earlier: Place) -> bool:
        """Whether a store that was at `earlier` has stayed or moved, and was not copied."""
        if self.board != earlier.board:
            return False
        return self.folder == earlier.folder or not any(Path(earlier.folder).glob("*.db"))


def _serial() -> str:
    for name in SERIALS:
        with suppress(OSError):
            return (board.ROOT / name).read_text(errors="replace").strip("\0\n")
    return ""
