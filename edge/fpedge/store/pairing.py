"""Which readers may open a store's door. The first one used is trusted; others must be paired."""

import json
from pathlib import Path

from fpedge.errors import StoreError
from fpedge_sensors.errors import SwappedError
from fpedge_sensors.memory import write_json

FILE_NAME = "paired.json"


def paired(folder: Path) -> list[str]:
    path = folder / FILE_NAME
    try:
        return list(json.loads(path.read_bytes())["readers"]) if path.exists() else []
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged. Run `fpedge reader pair`.") from error


def pair(folder: Path, identities: list[str]) -> None:
    write_json(folder / FILE_NAME, {"readers": list(dict.fromkeys(identities))})


def require_paired(folder: Path, identity: str | None) -> None:
    """Files have no identity, and are their owner's choice."""
    if identity is None or identity in (known := paired(folder)):
        return
    if known:
        raise SwappedError(
            f"this reader, {identity}, is not the one paired with the store: it may have been "
            "swapped. If it is yours, run `fpedge reader pair`."
        )
    pair(folder, [identity])
