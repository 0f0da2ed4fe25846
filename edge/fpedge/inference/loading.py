"""Networks, ready to run."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from fpedge.errors import ModelError
from fpedge.inference.manifest import NETWORKS, SHIPPED, Manifest, models_folder, read_manifest
from fpedge.quality.skin import SkinModel
from fpedge.recognition.extractor import Networks

SKIN_FILE = "skin.npz"


def current_manifest() -> Manifest:
    return manifest_in(models_folder())


def current_networks() -> Networks:
    """The shipped networks, or those in FPEDGE_MODELS."""
    return load_networks(current_manifest())


def current_skin() -> SkinModel:
    """The shipped skin classifier, or the one in FPEDGE_SKIN_MODEL."""
    return load_skin(Path(os.environ.get("FPEDGE_SKIN_MODEL") or SHIPPED / SKIN_FILE))


manifest_in = cache(read_manifest)


@cache
def load_networks(manifest: Manifest) -> Networks:
    from fpedge.inference.onnxruntime_backend import load_network  # comparing needs no back end

    return Networks(
        manifest.generation, *(load_network(manifest.read_network(name)) for name in NETWORKS)
    )


@cache
def load_skin(path: Path) -> SkinModel:
    try:
        with np.load(path) as tables:
            return SkinModel(**tables)
    except Exception as error:  # archives report damage as almost any exception
        raise ModelError(
            f"cannot use {path}: {error}. Install fpedge again, or point FPEDGE_SKIN_MODEL at a "
            "file that `fpedge train skin` wrote."
        ) from error
