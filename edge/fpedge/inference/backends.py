"""Which library runs the networks. Nothing is loaded until a network is."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fpedge.errors import ModelError

if TYPE_CHECKING:
    from fpedge.recognition.maps import Network

VARIABLE, THREADS = "FPEDGE_BACKEND", "FPEDGE_THREADS"
MOST_THREADS = 16


@dataclass(frozen=True)
class Backend:
    name: str
    form: str  # how its networks' file names end
    library: str
    mend: str
    threads: int = 1  # callers with many images do better to run one on each core

    def load(self, model: bytes) -> Network:
        if self.threads > 1:
            from fpedge.system.parallel import forbid_forking

            forbid_forking()
        adapter = import_module(f"fpedge.inference.{self.library}_backend")
        network: Network = adapter.load_network(model, self)
        return network

    def describe(self) -> str:
        return f"{self.name} ({self.library} {import_module(self.library).__version__})"

    def missing(self, cause: str) -> ModelError:
        return ModelError(f"the {self.name} back end cannot run: {cause}. {self.mend}")


_GPU = "Install the onnxruntime-gpu that fits your JetPack or CUDA, in place of onnxruntime."
LITERT = Backend("litert", "int8.tflite", "ai_edge_litert", 'In a clone: pip install ".[litert]"')
CPU = Backend("onnxruntime", "int8.onnx", "onnxruntime", "Install fpedge again.")
CUDA = Backend("cuda", "fp16.onnx", "onnxruntime", _GPU)
TENSORRT = Backend("tensorrt", "fp16.onnx", "onnxruntime", _GPU)
BACKENDS = {backend.name: backend for backend in (LITERT, CPU, CUDA, TENSORRT)}
FASTEST_FIRST = (LITERT, CPU)  # see docs/backends.md


@contextmanager
def asking_for(variable: str, value: object) -> Iterator[None]:
    """In the environment, so that child processes follow."""
    before, os.environ[variable] = os.environ.get(variable, ""), str(value)
    try:
        yield
    finally:
        os.environ[variable] = before


def choose_backend(has_form: Callable[[str], bool]) -> Backend:
    threads = os.environ.get(THREADS, "").strip() or "1"
    if threads not in map(str, range(1, MOST_THREADS + 1)):
        raise ModelError(
            f"{threads!r} is no number of threads. Set {THREADS} to 1 to {MOST_THREADS}."
        )
    return replace(_named_or_fastest(has_form), threads=int(threads))


def _named_or_fastest(has_form: Callable[[str], bool]) -> Backend:
    """The one that is asked for, or the fastest that is installed and that the networks suit."""
    name = os.environ.get(VARIABLE, "").strip().lower() or "auto"
    if name == "auto":
        return next((b for b in FASTEST_FIRST if has_form(b.form) and find_spec(b.library)), CPU)
    if name not in BACKENDS:
        raise ModelError(
            f"{name!r} is no back end. Set {VARIABLE} to {', '.join(BACKENDS)} or auto."
        )
    if not find_spec(BACKENDS[name].library):
        raise BACKENDS[name].missing("it is not installed")
    return BACKENDS[name]
