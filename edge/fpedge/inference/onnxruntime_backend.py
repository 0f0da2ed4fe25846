"""Run a network with onnxruntime: on the CPU, or on a GPU through CUDA or TensorRT."""

import hashlib
from typing import Any

import onnxruntime

from fpedge.arrays import Floats
from fpedge.inference.backends import CPU, TENSORRT, Backend
from fpedge.recognition.columns import FARTHEST_PLACE
from fpedge.recognition.contract import MOST_MINUTIAE, SIZE_STEP
from fpedge.recognition.maps import Network
from fpedge.system.paths import cache_folder

Provider = tuple[str, dict[str, Any]]

ON_CPU: Provider = "CPUExecutionProvider", {}
# Nearly every image has a size of its own, so trying out each algorithm would never pay.
ON_CUDA: Provider = "CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}
ON_TENSORRT = "TensorrtExecutionProvider"
USUAL_SIDE = 352


def load_network(model: bytes, backend: Backend = CPU) -> Network:
    on_cpu = backend.name == CPU.name
    session = _session(model, [ON_CPU], backend.threads) if on_cpu else _gpu_session(model, backend)
    name = session.get_inputs()[0].name

    def run(inputs: Floats) -> list[Floats]:
        outputs: list[Floats] = session.run(None, {name: inputs})
        return outputs

    return run


def _session(model: bytes, providers: list[Provider], threads: int = 1) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # a door mostly waits
    options.enable_mem_pattern = False  # it would keep a plan for each size of image
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=0)


def _gpu_session(model: bytes, backend: Backend) -> Any:
    from fpedge.system.parallel import forbid_forking

    wanted = ON_TENSORRT if backend.name == TENSORRT.name else ON_CUDA[0]
    if wanted not in onnxruntime.get_available_providers():
        raise backend.missing(f"this onnxruntime has no {wanted}")
    forbid_forking()
    onnxruntime.preload_dlls()  # CUDA's libraries, where pip put them
    first = [(ON_TENSORRT, _engine_options(model))] if backend.name == TENSORRT.name else []
    try:
        session = _session(model, [*first, ON_CUDA, ON_CPU])
    except Exception as error:  # its errors share no other base
        raise backend.missing(str(error).strip().rstrip(".")) from error
    if wanted not in session.get_providers():  # onnxruntime itself would go on without it
        raise backend.missing(f"{wanted} did not load")
    return session


def _engine_options(model: bytes) -> dict[str, Any]:
    """One engine for every size of input, built once and kept."""
    # TensorRT's own cache key ignores the weights.
    digest = hashlib.sha256(model + onnxruntime.__version__.encode()).hexdigest()[:16]
    (folder := cache_folder() / "tensorrt" / digest).mkdir(parents=True, exist_ok=True)
    options = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
    given = _session(model, [ON_CPU]).get_inputs()[0]
    counts, sides = (1, MOST_MINUTIAE, MOST_MINUTIAE), (SIZE_STEP, USUAL_SIDE, FARTHEST_PLACE)
    for bound, count, side in zip(("min", "opt", "max"), counts, sides, strict=True):
        sizes = [
            size if isinstance(size, int) else side if axis else count
            for axis, size in enumerate(given.shape)
        ]
        if sizes != given.shape:
            options[f"trt_profile_{bound}_shapes"] = f"{given.name}:{'x'.join(map(str, sizes))}"
    return options | {"trt_fp16_enable": True}
