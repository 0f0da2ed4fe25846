"""Networks, ready to run."""

from functools import cache
from pathlib import Path

from fpedge.inference.manifest import NETWORKS, Manifest, models_folder, read_manifest
from fpedge.recognition.extractor import Networks


def current_manifest() -> Manifest:
    return _manifest(models_folder())


def current_networks() -> Networks:
    """The shipped networks, or those in FPEDGE_MODELS. Loaded once."""
    return _networks(models_folder())


def load_networks(manifest: Manifest) -> Networks:
    from fpedge.inference.onnxruntime_backend import load_network  # comparing needs no back end

    return Networks(
        manifest.generation, *(load_network(manifest.read_network(name)) for name in NETWORKS)
    )


_manifest = cache(read_manifest)


@cache
def _networks(folder: Path) -> Networks:
    return load_networks(_manifest(folder))
