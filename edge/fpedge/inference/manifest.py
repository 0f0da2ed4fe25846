"""The manifest that says what a folder of networks holds."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fpedge.errors import ModelError
from fpedge.recognition import contract
from fpedge.recognition.calibration import Calibration

FILE_NAME = "manifest.json"
BUNDLE = "weights.pt"  # for training to start from; the device never opens it
SHIPPED = Path(__file__).parent.parent / "models"
NETWORKS = ("minutiae", "descriptor", "embedding")
CONTRACT = {
    "version": 2,
    "dpi": 500,
    "minutiae": {
        "input": f"1 x 1 x H x W float32, contrast-normalised, sides in {contract.SIZE_STEP}s",
        "logits": f"1 x 2 x H/{contract.CELL} x W/{contract.CELL}: minutia, mask",
        "fields": "the same grid x 6: cos and sin of direction, a 2 x 2 block of the ridge field",
    },
    "descriptor": {
        "input": f"N x 1 x {contract.PATCH} x {contract.PATCH} float32 samples of the ridge field",
        "ridge_periods_a_side": contract.PATCH_PERIODS,
        "output": f"N x {contract.DESCRIPTOR_BITS}, of which the signs are kept",
        "features": f"N x {contract.PATCH_FEATURES}",
    },
    "embedding": {
        "input": f"1 x ({contract.PATCH_FEATURES} + {contract.TEXTURE_FEATURES}) float32, pooled",
        "output": f"1 x {contract.EMBEDDING_SIZE}",
    },
}


@dataclass(frozen=True)
class Manifest:
    folder: Path | zipfile.Path = field(compare=False)
    place: str  # the folder's name; an archive that is opened again is the same one
    generation: str
    hashes: tuple[tuple[str, str], ...]  # each file's name and SHA-256
    calibration: Calibration = field(compare=False)
    multiplies: dict[str, float] = field(compare=False)  # for each number that a network is given

    def require_own(self, generations: Iterable[str]) -> None:
        """Descriptors of different networks mean different things, so they are never compared."""
        for generation in generations:
            if generation != self.generation:
                raise ModelError(
                    f"a template is of model generation {generation}, but the networks "
                    f"in use are {self.generation}. Point FPEDGE_MODELS at the networks that "
                    "made it, or make it again."
                )

    def has_form(self, form: str) -> bool:
        return all((self.folder / f"{name}.{form}").is_file() for name in NETWORKS)

    def read(self, file: str) -> bytes:
        path = self.folder / file
        model = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(model).hexdigest() != dict(self.hashes).get(path.name):
            raise ModelError(f"{path} is missing or damaged. Install fpedge, or export, again.")
        return model


def read_manifest(folder: Path | zipfile.Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
        if fields["contract"] != CONTRACT:
            raise ValueError("it was made for another version of fpedge")
        if len(bytes.fromhex(fields["generation"])) != 8:
            raise ValueError("its generation is not 16 hexadecimal digits")
        calibration = Calibration(**fields["calibration"]["curve"])
        hashes = tuple(dict(fields["sha256"]).items())
        return Manifest(
            folder,
            str(folder),
            fields["generation"],
            hashes,
            calibration,
            dict(fields["multiplies"]),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"cannot use {path}: {error}. Install fpedge again, or point FPEDGE_MODELS at a "
            "folder that `fpedge train export` wrote."
        ) from error
