"""WSQ, through the `wsq` package."""

import io
import re
import subprocess
import sys
from typing import IO

from PIL import Image

from fpedge.errors import InputError

START, END = b"\xff\xa0", b"\xff\xa1"
LARGEST_FILE = 16 << 20  # what the largest image that we accept would take uncompressed
DECODE_SECONDS = 20
# The package's Pillow plugin cannot load pixels under Pillow 13, so its codec is called directly.
DECODER = """
import sys, _wsq
pixels, width, height, _ = _wsq.decompress(sys.stdin.buffer.read())
sys.stdout.buffer.write(b"P5 %d %d 255 " % (width, height) + pixels)
"""


def is_wsq(file: IO[bytes]) -> bool:
    start = file.read(len(START))
    file.seek(0)
    return start == START


def read_header(file: IO[bytes]) -> Image.Image:
    """A picture with a size and perhaps a resolution, but no pixels."""
    try:
        import wsq  # noqa: F401
    except ImportError:
        raise InputError("reading WSQ needs the wsq package. Run: pip install wsq") from None
    data = file.read(LARGEST_FILE)
    if END not in data[-1024:]:
        raise ValueError("no WSQ end marker")
    header = Image.open(io.BytesIO(data), formats=["WSQ"])
    # The plugin drops the resolution, which NIST's comment block holds.
    if comment := re.search(rb"NIST_COM .{0,512}?\nPPI (\d{1,5})", data, re.DOTALL):
        header.info["dpi"] = (int(comment[1]),) * 2
    return header


def decode(file: IO[bytes]) -> Image.Image:
    """The codec's C code can crash on a damaged file, so it gets a process of its own."""
    file.seek(0)
    decoder = subprocess.run(
        [sys.executable, "-P", "-c", DECODER],
        input=file.read(LARGEST_FILE),
        capture_output=True,
        timeout=DECODE_SECONDS,
    )
    if decoder.returncode:
        raise ValueError("the WSQ decoder refused it")
    return Image.open(io.BytesIO(decoder.stdout), formats=["PPM"])
