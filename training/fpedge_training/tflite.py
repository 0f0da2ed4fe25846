"""Write an int8 ONNX network as full-int8 TensorFlow Lite, with the very same integers.

The usual converter quantises anew, and fixes the input's size. This way both back ends make the
same templates, of images of any size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from fpedge.arrays import Floats, Integers
from fpedge.recognition.contract import CELL

TO_CHANNELS_LAST, TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
VERSIONS = {"CONV_2D": 3, "FULLY_CONNECTED": 4, "RESHAPE": 1}  # for int8; the others are 2


class UnsupportedError(Exception):
    """The network has an operator that is not translated."""


@dataclass(frozen=True)
class _Value:
    index: int
    shape: tuple[int, ...]  # for the example input; channels last
    step: float
    zero: int


def to_tflite(model: onnx.ModelProto, example: Sequence[int]) -> bytes:
    """The result takes and gives what `model` does, as int8."""
    return _Translator(model.graph).translate(tuple(example))


class _Writer:
    def __init__(self) -> None:
        self.graph, self.model = schema.SubGraphT(), schema.ModelT()
        self.graph.tensors, self.graph.operators, self.graph.name = [], [], "main"
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.model.subgraphs, self.model.version = [self.graph], 3

    def value(self, shape: Sequence[int], step: float, zero: int) -> _Value:
        index = self._tensor(shape, schema.TensorType.INT8, [step], [zero])
        return _Value(index, tuple(shape), step, zero)

    def constant(self, numbers: Integers, steps: Sequence[float] | Floats = ()) -> int:
        kind = schema.TensorType.INT8 if numbers.dtype == np.int8 else schema.TensorType.INT32
        index = self._tensor(numbers.shape, kind, steps, [0] * len(steps))
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(numbers.tobytes(), np.uint8)
        return index

    def operator(self, name: str, inputs: list[int], output: _Value, **options: Any) -> _Value:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        code.version = VERSIONS.get(name, 2)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs, operator.outputs = inputs, [output.index]
        table = name.title().replace("_", "") + "Options"
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        operator.builtinOptions = getattr(schema, f"{table}T")()
        vars(operator.builtinOptions).update(options)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return output

    def moved(self, name: str, inputs: list[int], like: _Value, *shape: int, **how: Any) -> _Value:
        """For operators that only rearrange."""
        return self.operator(name, inputs, self.value(shape, like.step, like.zero), **how)

    def transposed(self, value: _Value, order: Sequence[int]) -> _Value:
        inputs = [value.index, self.constant(np.array(order, np.int32))]
        return self.moved("TRANSPOSE", inputs, value, *(value.shape[axis] for axis in order))

    def finished(self, given: _Value, answers: list[_Value]) -> bytes:
        self.graph.inputs, self.graph.outputs = [given.index], [one.index for one in answers]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _tensor(self, shape: Sequence[int], kind: int, steps: Any, zeros: list[int]) -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.type, tensor.name = list(shape), kind, str(len(self.graph.tensors))
        if zeros:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = list(steps), zeros
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1


class _Translator:
    """Works back from the outputs, so the arithmetic on shapes is never met."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._out = graph, _Writer()
        self._constants = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}
        self._quantisers = {n.input[0]: n for n in graph.node if n.op_type == QUANTISERS[0]}
        self._first = next(node for node in graph.node if node.op_type in ("Conv", "Gemm"))
        self._values: dict[str, _Value] = {}

    def translate(self, shape: tuple[int, ...]) -> bytes:
        out, name = self._out, self._source(self._first.input[0])
        given = self._values[name] = self._fresh(name, *shape)
        if len(shape) == 4:
            image, (count, _, rows, columns) = out.transposed(given, TO_CHANNELS_LAST), shape
            cells = count, rows // CELL, columns // CELL, CELL**2
            self._values[name] = out.moved(
                "SPACE_TO_DEPTH", [image.index], image, *cells, blockSize=CELL
            )
        answers = [self._value(output.name) for output in self._graph.output]
        return out.finished(
            given, [out.transposed(a, TO_CHANNELS_FIRST) if a.shape[2:] else a for a in answers]
        )

    def _source(self, name: str) -> str:
        while name in self._makers and self._makers[name].op_type in QUANTISERS:
            name = self._makers[name].input[0]
        return name

    def _value(self, name: str) -> _Value:
        rules: dict[str, Callable[[onnx.NodeProto, _Value], _Value]] = {
            "Conv": self._convolve,
            "Gemm": self._multiply,
            "Add": self._add,
            "Transpose": lambda _, given: given,  # channels are last throughout
            "Concat": self._repeat,
            "Reshape": self._reshape,
        }
        if (name := self._source(name)) not in self._values:
            if (node := self._makers[name]).op_type not in rules:
                raise UnsupportedError(node.op_type)
            self._values[name] = rules[node.op_type](node, self._value(node.input[0]))
        return self._values[name]

    def _fresh(self, name: str, *shape: int) -> _Value:
        """A range that starts at 0 does a ReLU's work, in either format."""
        step, zero = (self._constants[one].item() for one in self._quantisers[name].input[1:])
        return self._out.value(shape, step, zero - 128)

    def _weights(self, node: onnx.NodeProto, given: _Value) -> tuple[list[int], tuple[int, ...]]:
        (kernel, steps), (bias, bias_steps) = (
            [self._constants[one] for one in self._makers[name].input[:2]]
            for name in node.input[1:]
        )
        kernel = np.moveaxis(kernel, 1, -1)
        constants = self._out.constant(kernel, steps), self._out.constant(bias, bias_steps)
        return [given.index, *constants], kernel.shape

    def _convolve(self, node: onnx.NodeProto, given: _Value) -> _Value:
        inputs, (channels, *_) = self._weights(node, given)
        stride = next(one.ints[0] for one in node.attribute if one.name == "strides")
        count, rows, columns, _ = given.shape
        output = self._fresh(node.output[0], count, rows // stride, columns // stride, channels)
        return self._out.operator("CONV_2D", inputs, output, strideH=stride, strideW=stride)

    def _multiply(self, node: onnx.NodeProto, given: _Value) -> _Value:
        inputs, (size, _) = self._weights(node, given)
        output = self._fresh(node.output[0], given.shape[0], size)
        return self._out.operator("FULLY_CONNECTED", inputs, output)

    def _add(self, node: onnx.NodeProto, given: _Value) -> _Value:
        inputs = [given.index, self._value(node.input[1]).index]
        return self._out.operator("ADD", inputs, self._fresh(node.output[0], *given.shape))

    def _repeat(self, node: onnx.NodeProto, given: _Value) -> _Value:
        """`blocks.doubled`, all at its first step: here a reshape would need a fixed size."""
        if len(set(map(self._source, node.input))) > 1:
            raise UnsupportedError(node.op_type)
        if node.attribute[0].i == 2:
            return given
        out, (count, rows, columns, channels) = self._out, given.shape
        four = count, rows, columns, 4 * channels
        copies = out.moved("CONCATENATION", [given.index] * 4, given, *four, axis=3)
        doubled = count, 2 * rows, 2 * columns, channels
        return out.moved("DEPTH_TO_SPACE", [copies.index], given, *doubled, blockSize=2)

    def _reshape(self, node: onnx.NodeProto, given: _Value) -> _Value:
        """Unless it is part of a doubling, it flattens."""
        if self._makers[self._source(node.input[0])].op_type != "Conv":
            return given
        out, size = self._out, int(np.prod(given.shape[1:]))
        planes = out.transposed(given, TO_CHANNELS_FIRST)
        inputs = [planes.index, out.constant(np.array([-1, size], np.int32))]
        return out.moved("RESHAPE", inputs, given, given.shape[0], size)
