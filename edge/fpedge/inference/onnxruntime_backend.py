"""Run a network with onnxruntime on the CPU."""

import os

# Official builds report usage to their maker unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from fpedge.arrays import Floats
from fpedge.recognition.maps import Network

VERSION: str = onnxruntime.__version__


def load_network(model: bytes) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers with many images run one on each core
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name

    def run(inputs: Floats) -> list[Floats]:
        outputs: list[Floats] = session.run(None, {name: inputs})
        return outputs

    return run
