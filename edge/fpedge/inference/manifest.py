"""The manifest that says what a folder of networks holds."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fpedge.errors import ModelError
from fpedge.recognition import contract
from fpedge.recognition.calibration import Calibration
from fpedge.recognition.rescorer import Rescorer
from fpedge.recognition.scoring import Scorer

FILE_NAME = "manifest.json"
BUNDLE = "weights.pt"  # for training to start from; the device never opens it
SHIPPED = Path(__file__).parent.parent / "models"
NETWORKS = ("minutiae", "descriptor", "embedding")
SLIM = "slim_minutiae"  # a generation may do without this network,
RESCORER = "rescorer.int8.npz"  # and this one
# A curve that was fitted on whole prints only has too short a tail for small ones.
WHOLE_PRINTS_CORRECTION = 1.5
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
    calibration: Calibration = field(compare=False)  # of the minutiae's evidence
    rescored: Calibration | None = field(compare=False)  # of the rescorer's
    comparable: tuple[str, ...]  # other generations with the same descriptor network
    multiplies: dict[str, float] = field(compare=False)  # for each number that a network is given

    @property
    def networks(self) -> tuple[str, ...]:
        return (*NETWORKS, SLIM) if SLIM in self.multiplies else NETWORKS

    @cached_property
    def scorer(self) -> Scorer:
        if not self.rescored:
            return Scorer(self.calibration)
        with np.load(io.BytesIO(self.read(RESCORER))) as tables:
            return Scorer(self.calibration, (Rescorer(tables), self.rescored))

    def reads(self, generation: str) -> bool:
        """Whether its templates can be compared with that generation's."""
        return generation == self.generation or generation in self.comparable

    def require_own(self, generations: Iterable[str]) -> None:
        """Descriptors of different networks mean different things, so they are never compared."""
        for generation in generations:
            if not self.reads(generation):
                raise ModelError(
                    f"a template is of model generation {generation}, but the networks "
                    f"in use are {self.generation}. Point FPEDGE_MODELS at the networks that "
                    "made it, or make it again."
                )

    def has_form(self, form: str) -> bool:
        return all((self.folder / f"{name}.{form}").is_file() for name in self.networks)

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
        if "conditions" not in fields["calibration"]:
            calibration = replace(calibration, tail=WHOLE_PRINTS_CORRECTION * calibration.tail)
        rescored = fields["calibration"].get("rescored")
        hashes = tuple(dict(fields["sha256"]).items())
        return Manifest(
            folder,
            str(folder),
            fields["generation"],
            hashes,
            calibration,
            Calibration(**rescored) if rescored else None,
            tuple(fields.get("comparable", ())),
            dict(fields["multiplies"]),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"cannot use {path}: {error}. Install fpedge again, or point FPEDGE_MODELS at a "
            "folder that `fpedge train export` wrote."
        ) from error
