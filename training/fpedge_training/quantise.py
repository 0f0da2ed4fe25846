"""From a torch network to ONNX, and from that to static int8."""

import logging
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import nn

import fpedge.inference  # noqa: F401  # turns telemetry off first
from fpedge.arrays import Floats

# isort: split
from onnxruntime import quantization

INPUT = "input"
OPSET = 18
LARGEST_IN_FP16 = 500_000  # weights. The embedding's matrix has more, and needs only 8 bits


def to_onnx(
    network: nn.Module, example: Floats, free_axes: Mapping[int, object], path: Path
) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            (torch.from_numpy(example),),
            input_names=[INPUT],
            dynamic_shapes=(free_axes,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes source paths on each part; they are nobody's business.
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]
    onnx.save(model, path)


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Sequence[Floats]) -> None:
        self._feeds = ({INPUT: example} for example in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def to_fp16(source: Path, path: Path) -> None:
    """For GPUs, whose int8 needs ranges that are even about 0. Only the weights are halved."""
    model = onnx.load(source)
    for weight in list(model.graph.initializer):
        if weight.data_type != onnx.TensorProto.FLOAT or len(weight.dims) < 2:
            continue
        name, values = weight.name, onnx.numpy_helper.to_array(weight)
        kept, widened = values.astype("float16"), name
        if values.size > LARGEST_IN_FP16:
            step, widened = abs(values).max(axis=1, keepdims=True) / 127 + 1e-12, f"{name} in steps"
            kept = (values / step).round().astype("int8")
            model.graph.initializer.append(onnx.numpy_helper.from_array(step, f"{name} step"))
            scale = onnx.helper.make_node("Mul", [widened, f"{name} step"], [name])
            model.graph.node.insert(0, scale)
        weight.CopyFrom(onnx.numpy_helper.from_array(kept, f"{name} as kept"))
        cast = onnx.helper.make_node("Cast", [weight.name], [widened], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)
    onnx.save(model, path)


def to_int8(source: Path, examples: Sequence[Floats], path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch, "prepared.onnx")
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            _Examples(examples),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            reduce_range=True,  # 7-bit weights: x86 without VNNI overflows on 8
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            # Each example's own extremes, averaged: one outlier does not set the range.
            extra_options={"CalibMovingAverage": True},
        )
