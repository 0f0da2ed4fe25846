"""A folder of images, as a reader that is touched with each in turn."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from fpedge_sensors.errors import NoFingerError, ReaderError
from fpedge_sensors.reader import Info, Pixels, Reader
from fpedge_sensors.transfer import Transfer

SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm"}
PLAUSIBLE_DPI = (250, 1000)
LONGEST_SIDE = 4000


class FolderReader(Reader):
    def __init__(self, folder: Path) -> None:
        files = [p for p in folder.glob("[!.]*") if p.suffix.lower() in SUFFIXES]
        if not files:
            raise ReaderError(f"{folder} holds no images. Name a folder of fingerprint images.")
        files.sort(key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))
        self._folder, self._files = folder, files
        self.info = Info("folder", "unknown", (500, 500), None, {"images": len(files)})

    def close(self) -> None:
        self._files.clear()

    def _take(self, deadline: float) -> bool:
        if not self._files:
            raise NoFingerError(f"{self._folder} has no more images. Add some, and try again.")
        return True

    def _fetch(self, transfer: Transfer) -> Pixels:
        path = self._files.pop(0)
        try:
            with Image.open(path) as header:
                across, down = (round(float(dpi), 0) for dpi in header.info.get("dpi", (0, 0)))
                if max(header.size) > LONGEST_SIDE:
                    raise ValueError(f"it is over {LONGEST_SIDE} pixels a side")
                header.load()  # OpenCV would pass a truncated JPEG
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise ReaderError(f"cannot read {path}: {error}. Remove or replace it.") from error
        plausible = PLAUSIBLE_DPI[0] <= min(across, down) <= max(across, down) <= PLAUSIBLE_DPI[1]
        self.info = Info("folder", "unknown", (across, down) if plausible else (500, 500), None)
        return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)

    def _is_lifted(self) -> bool:
        return True
