"""Find the images in a folder."""

import re
import unicodedata
from pathlib import Path

from fpedge.errors import InputError

SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm", ".wsq"}


def visible_in(folder: Path) -> list[Path]:
    """In the order a person would number them, without what a Mac adds to an archive."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a folder of fingerprint images.")
    paths = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def images_in(folder: Path) -> list[Path]:
    return [path for path in visible_in(folder) if path.suffix.lower() in SUFFIXES]


def label_of(image: Path) -> str:
    """All of its name before the last underscore."""
    return unicodedata.normalize("NFC", image.stem).rpartition("_")[0]
