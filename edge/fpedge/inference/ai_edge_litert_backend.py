"""Run a full-int8 TensorFlow Lite network with LiteRT, which hands it to XNNPACK."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from fpedge.arrays import Floats
from fpedge.inference.backends import LITERT, Backend
from fpedge.recognition.maps import Network


def load_network(model: bytes, backend: Backend = LITERT) -> Network:
    interpreter, mutex = Interpreter(model_content=model, num_threads=backend.threads), Lock()
    with _hushed():
        interpreter.allocate_tensors()
    (given,), answers = interpreter.get_input_details(), interpreter.get_output_details()
    step, zero = given["quantization"]
    shape = tuple(given["shape"])

    def run(inputs: Floats) -> list[Floats]:
        nonlocal shape
        flat = inputs.reshape(-1, inputs.shape[-1])
        levels = cv2.addWeighted(flat, 1 / step, flat, 0, zero, dtype=cv2.CV_8S)
        with mutex:  # an interpreter holds one input at a time
            if inputs.shape != shape:
                shape = ()
                interpreter.resize_tensor_input(given["index"], inputs.shape)
                interpreter.allocate_tensors()
                shape = inputs.shape
            interpreter.set_tensor(given["index"], levels.reshape(inputs.shape))
            interpreter.invoke()
            return [
                _numbers(interpreter.get_tensor(a["index"]), *a["quantization"]) for a in answers
            ]

    return run


def _numbers(levels: Floats, step: float, zero: int) -> Floats:
    numbers = np.subtract(levels, zero, dtype=np.float32)
    numbers *= step
    return numbers


@contextmanager
def _hushed() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and Python has no switch for that."""
    if sys.__stderr__ is None:  # it was closed
        yield
        return
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
