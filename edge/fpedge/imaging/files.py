"""Read an image, in whichever form a caller holds it. A file is known by its contents."""

import io
import os
import warnings
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fpedge.arrays import Grey
from fpedge.errors import InputError
from fpedge.imaging import wsq
from fpedge.imaging.resolution import (
    LONGEST_SIDE_INCHES,
    Resolution,
    check_size,
    choose_resolution,
)
from fpedge.imaging.scan import Scan, to_scan

type ImageSource = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | Grey
)

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF")  # Pillow reads PGM as PPM
LONGEST_STREAM = 100 << 20  # bytes; the largest image that we accept takes 64 MB uncompressed

_warning_filters = Lock()  # they are the whole process's, so threads take turns to change them


def load_scan(source: ImageSource, dpi: float | None = None) -> Scan:
    return to_scan(*load_pixels(source, dpi))


def load_pixels(source: ImageSource, dpi: float | None = None) -> tuple[Grey, Resolution]:
    """Its grey levels, at its own resolution."""
    if isinstance(source, np.ndarray):
        resolution = choose_resolution(dpi)
        return _from_array(source, resolution), resolution
    if isinstance(source, str | os.PathLike):
        return _from_path(source, dpi)
    if isinstance(source, Image.Image):
        with _decoding():
            resolution = _checked_resolution(source, dpi)
            return _to_grey(ImageOps.exif_transpose(source)), resolution
    if isinstance(source, Buffer):
        return _decode(io.BytesIO(source), dpi)
    if hasattr(source, "read"):
        return _decode(_copy_of(source), dpi)
    raise InputError(
        f"a {type(source).__name__} is not an image. Pass a path, a file's bytes, a file object, "
        "a Pillow image or a uint8 array."
    )


def _from_array(array: Grey, resolution: Resolution) -> Grey:
    """`to_scan` refuses whatever is not grey or colour."""
    if not (array.ndim == 3 and array.shape[2] <= 4 and array.dtype == np.uint8 and array.size):
        return array
    height, width, channels = array.shape
    check_size(width, height, resolution)
    return array[..., 0] if channels == 1 else _to_grey(Image.fromarray(array))


def _from_path(path: str | os.PathLike[str], dpi: float | None) -> tuple[Grey, Resolution]:
    if "\0" in str(path):
        raise InputError(f"{path!r} cannot be a path. Pass a file's name, or its bytes.")
    try:
        with open(path, "rb") as file:
            return _decode(file, dpi)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a readable image file.") from error


def _copy_of(file: IO[bytes]) -> IO[bytes]:
    """From its start if it can seek, as Pillow reads one."""
    if isinstance(file, io.TextIOBase):
        raise InputError("the file is open as text. Open it with 'rb'.")
    copy = io.BytesIO()
    try:
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        while copy.tell() <= LONGEST_STREAM and (part := file.read(1 << 20)):
            copy.write(part)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"the file cannot be read ({error}). Open it with 'rb'.") from error
    if copy.tell() > LONGEST_STREAM:
        raise InputError(f"the file is over {LONGEST_STREAM >> 20} MB. Give one finger's image.")
    copy.seek(0)
    return copy


def _decode(file: IO[bytes], dpi: float | None) -> tuple[Grey, Resolution]:
    with _decoding():
        is_wsq = wsq.is_wsq(file)
        picture = wsq.read_header(file) if is_wsq else Image.open(file, formats=FORMATS)
        resolution = _checked_resolution(picture, dpi)
        if is_wsq:
            picture = wsq.decode(file)
        ImageOps.exif_transpose(picture, in_place=True)
        return _to_grey(picture), resolution


def _checked_resolution(picture: Image.Image, dpi: float | None) -> Resolution:
    """From the header, before any pixel is decoded."""
    resolution = choose_resolution(dpi, picture.info.get("dpi", (0, 0)))
    check_size(*picture.size, resolution)
    return resolution


@contextmanager
def _decoding() -> Iterator[None]:
    """Turns whatever a decoder raises into an InputError."""
    try:
        with _warning_filters, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # about what is refused below
            yield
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
