"""Read an image file, whatever its name, by what is in it."""

import os
import warnings
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fpedge.arrays import Grey
from fpedge.errors import InputError
from fpedge.imaging import wsq
from fpedge.imaging.resolution import LONGEST_SIDE_INCHES, check_size, choose_resolution
from fpedge.imaging.scan import Scan, to_scan

type ImageSource = str | os.PathLike[str] | Grey

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF")  # Pillow reads PGM as PPM


def load_scan(source: ImageSource, dpi: float | None = None) -> Scan:
    if isinstance(source, np.ndarray):
        return to_scan(source, choose_resolution(dpi))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a {type(source).__name__} is not an image. Pass a path or a 2-D uint8 array."
        )
    if "\0" in str(source):
        raise InputError(f"{source!r} cannot be a path. Pass a file's name, not its contents.")
    try:
        with open(source, "rb") as file:
            return _decode(file, dpi)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Give a readable image file.") from error


def _decode(file: IO[bytes], dpi: float | None) -> Scan:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's, about what is refused below
            is_wsq = wsq.is_wsq(file)
            picture = wsq.read_header(file) if is_wsq else Image.open(file, formats=FORMATS)
            resolution = choose_resolution(dpi, picture.info.get("dpi", (0, 0)))
            check_size(*picture.size, resolution)  # from the header, before any pixel is decoded
            if is_wsq:
                picture = wsq.decode(file)
            ImageOps.exif_transpose(picture, in_place=True)
            grey = _to_grey(picture)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(
            f"the image is too large: over {LONGEST_SIDE_INCHES} inches a side at any resolution. "
            "Crop it to one finger."
        ) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "the file is empty, truncated or not an image. Give a PNG, TIFF, BMP, JPEG, PGM or WSQ."
        ) from error
    except Exception as error:  # decoders report damage as almost any exception
        raise InputError(
            f"the file is truncated or damaged ({error}). Save or copy it again."
        ) from error
    return to_scan(grey, resolution)


def _to_grey(picture: Image.Image) -> Grey:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip deep pixels. Sensors often fill only the low 10 or 12 of 16 bits.
        deep = np.nan_to_num(np.asarray(picture, np.float32), posinf=0).clip(0)
        brightest = float(deep.max())
        white = 1 if brightest <= 1 else 2 ** max(8, int(brightest).bit_length()) - 1
        return np.rint(deep * (255 / white)).astype(np.uint8)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
