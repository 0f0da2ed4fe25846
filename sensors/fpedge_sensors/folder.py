"""A folder of images, as a reader that is touched with each in turn."""

from pathlib import Path

from fpedge.errors import InputError
from fpedge.imaging.files import load_pixels
from fpedge.imaging.folders import images_in
from fpedge_sensors.errors import NoFingerError, ReaderError
from fpedge_sensors.reader import Info, Pixels, Reader
from fpedge_sensors.transfer import Transfer


class FolderReader(Reader):
    def __init__(self, folder: Path) -> None:
        if not (files := images_in(folder) if folder.is_dir() else []):
            raise ReaderError(f"{folder} holds no images. Name a folder of fingerprint images.")
        self._folder, self._files = folder, files
        self.info = Info("folder", "unknown", (500, 500), None, {"images": len(files)})

    def close(self) -> None:
        self._files.clear()

    def _take(self, deadline: float) -> bool:
        if not self._files:
            raise NoFingerError(f"{self._folder} has no more images. Add some, and try again.")
        return True

    def _fetch(self, transfer: Transfer) -> Pixels:
        try:
            pixels, dpi = load_pixels(self._files.pop(0), max(self.true_dpi or [], default=None))
        except InputError as error:
            raise ReaderError(f"cannot read {error}") from error
        self.info = Info("folder", "unknown", dpi, None)
        return pixels

    def _is_lifted(self) -> bool:
        return True
