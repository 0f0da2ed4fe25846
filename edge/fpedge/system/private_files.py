"""Files that hold a fingerprint are for their owner's eyes only."""

import os
from pathlib import Path
from typing import IO, Any

from fpedge.errors import InputError


def create_private(path: Path, mode: str) -> IO[Any]:
    try:
        return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))
    except FileExistsError:
        raise InputError(f"{path} exists. Name a new file.") from None
