"""A run as it was saved: one JSON object a line, as `--json` prints it."""

import json
from pathlib import Path

import msgspec

from fpedge.errors import InputError

LARGEST = 1 << 22


class _Lap(msgspec.Struct):
    p50: float


class _Section(msgspec.Struct):
    set: str
    ms: dict[str, _Lap] = {}


def read_medians(path: Path) -> dict[tuple[str, str], float]:
    """By section and stage."""
    with path.open("rb") as file:
        data = file.read(LARGEST)
    try:
        text = data.decode(json.detect_encoding(data))
        sections = msgspec.json.Decoder(_Section).decode_lines(text)
        medians = {(s.set, stage): lap.p50 for s in sections for stage, lap in s.ms.items()}
        if not medians or min(medians.values()) <= 0:
            raise ValueError("it holds no timings")
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path}: {error}. Give a file that `fpedge bench --save` wrote."
        ) from error
    return medians
