"""Networks, ready to run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Thread

import numpy as np

from fpedge.errors import ModelError
from fpedge.inference.backends import CPU, THREADS, VARIABLE, Backend, choose_backend
from fpedge.inference.installed import installed
from fpedge.inference.manifest import SHIPPED, Manifest, read_manifest
from fpedge.quality.skin import SkinModel
from fpedge.recognition.extractor import Networks

SKIN_FILE = "skin.npz"
SCRATCH_BYTES = 8 << 20


def current_manifest() -> Manifest:
    return manifest_in(Path(os.environ.get("FPEDGE_MODELS") or installed()[-1]))


def current_networks() -> Networks:
    """Those in FPEDGE_MODELS, or else the last that were installed, or else the shipped ones."""
    return load_networks(current_manifest())


def current_skin() -> SkinModel:
    """The shipped skin classifier, or the one in FPEDGE_SKIN_MODEL."""
    return load_skin(Path(os.environ.get("FPEDGE_SKIN_MODEL") or SHIPPED / SKIN_FILE))


@contextmanager
def loading_meanwhile() -> Iterator[None]:
    """Load the models in use on another core, while the block imports what else a command needs.

    The block should print nothing, since LiteRT is kept quiet by diverting standard error.
    """

    def load() -> None:
        with suppress(Exception):  # whoever needs the models meets the same error, and reports it
            current_networks()
            current_skin()
            current_manifest().scorer  # noqa: B018

    (thread := Thread(target=load)).start()
    try:
        yield
    finally:
        thread.join()


manifest_in = cache(read_manifest)


def load_networks(manifest: Manifest) -> Networks:
    return networks_on(backend_for(manifest), manifest)


def backend_for(manifest: Manifest) -> Backend:
    return _backend_for(manifest, os.environ.get(VARIABLE), os.environ.get(THREADS))


@cache
def _backend_for(manifest: Manifest, *_asked: str | None) -> Backend:
    """A store keeps networks in one form only."""
    backend = choose_backend(manifest.has_form)
    return backend if isinstance(manifest.folder, Path) else CPU


@cache
def networks_on(backend: Backend, manifest: Manifest) -> Networks:
    # Having once freed so much, glibc keeps images' scratch arrays instead of mapping each anew.
    np.empty(SCRATCH_BYTES, np.uint8)
    models = {name: manifest.read(f"{name}.{backend.form}") for name in manifest.networks}
    return Networks(manifest.generation, **{n: backend.load(model) for n, model in models.items()})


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
