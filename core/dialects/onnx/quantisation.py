"""The quantised ops of ONNX and of onnxruntime, and where they keep scales and zero points."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

from passlens.core.dialects.quantisation import (
    Constants,
    Conversion,
    Converter,
    Encoding,
    Operation,
    Quantisation,
)
from passlens.core.graph import Array, DType, Graph, Kind, Node, Value

_Ports = tuple[int | None, int]
"""Of a scale and its zero point."""


@dataclass(frozen=True, slots=True)
class _Fused:
    op: str
    operands: Mapping[int, _Ports | None]
    result: _Ports | None = None


_ONE: dict[int, _Ports | None] = {0: (1, 2)}
_TWO: dict[int, _Ports | None] = {0: (1, 2), 3: (4, 5)}
_UNARY = ("AveragePool", "GlobalAveragePool", "LeakyRelu", "ReduceMean", "Sigmoid", "Softmax")
_FUSED = {
    **{f"QLinear{op}": _Fused(op, _ONE, (3, 4)) for op in _UNARY},
    **{f"QLinear{op}": _Fused(op, _TWO, (6, 7)) for op in ("Add", "Mul", "MatMul")},
    **{f"QLinear{op}": _Fused(op, {**_TWO, 8: None}, (6, 7)) for op in ("Conv", "ConvTranspose")},
    "QLinearWhere": _Fused("Where", {0: None, 1: (2, 3), 4: (5, 6)}, (7, 8)),
    "QGemm": _Fused("MatMul", {**_TWO, 6: None}, (7, 8)),
    "MatMulInteger": _Fused("MatMul", {0: (None, 2), 1: (None, 3)}),
    "ConvInteger": _Fused("Conv", {0: (None, 2), 1: (None, 3)}),
    "MatMulIntegerToFloat": _Fused("MatMul", {0: (2, 4), 1: (3, 5), 6: None}),
    "DynamicQuantizeMatMul": _Fused("MatMul", {0: None, 1: (2, 3), 4: None}),
    "DynamicQuantizeLSTM": _Fused("LSTM", dict.fromkeys((0, 3, 4, 5, 6, 7))),
    "MatMulNBits": _Fused("MatMul", dict.fromkeys((0, 1, 5))),
    "MatMulBnb4": _Fused("MatMul", dict.fromkeys((0, 1))),
    "GatherBlockQuantized": _Fused("Gather", dict.fromkeys((0, 1))),
}
_CONVERSIONS = {
    "QuantizeLinear": Conversion.QUANTISE,
    "DequantizeLinear": Conversion.DEQUANTISE,
    "DynamicQuantizeLinear": Conversion.DYNAMIC,
    "Cast": Conversion.CAST,
}
_SELECTING = frozenset(
    {"Clip", "DepthToSpace", "GatherElements", "MaxPool", "Pad", "ReduceMax", "ReduceMin", "Relu"}
    | {"Resize", "SpaceToDepth"}
)
_STORED_TYPES = {
    (np.iinfo(name).min, np.iinfo(name).max): name for name in ("uint8", "int8", "uint16", "int16")
}
_SUMS = ("MatMulInteger", "ConvInteger")


class OnnxQuantisation(Quantisation):
    absorbed = frozenset({"BatchNormalization", "Clip", "Dropout", "Identity", "Relu"})

    def conversion(self, node: Node) -> Conversion | None:
        return _CONVERSIONS.get(node.op)

    def operation(self, graph: Graph, node: Node) -> Operation:
        if fused := _fused(graph, node):
            return Operation(fused.op, tuple(fused.operands), _tail(graph, node))
        plain = super().operation(graph, node)
        return Operation("MatMul", plain.ports) if node.op == "Gemm" else plain

    def hides_rounding(self, graph: Graph) -> bool:
        """onnxruntime's CPU provider computes chains of float16 ops in float32."""
        stated = (node.outputs[0].stated for node in graph.of_kind(Kind.INPUT))
        typed = (*stated, *(node.data for node in graph.of_kind(Kind.CONSTANT)))
        casts = (graph[node].attrs.get("to") for node in graph.with_op("Cast"))
        return TensorProto.FLOAT16 in casts or any(t and t.dtype == np.float16 for t in typed)

    def bounds(self, graph: Graph, node: Node, constants: Constants) -> tuple[float, float] | None:
        if node.op != "Clip":
            return (0, math.inf) if node.op == "Relu" else None
        ends = [node.attrs.get("min", -math.inf), node.attrs.get("max", math.inf)]
        for at, value in enumerate(graph.inputs(node.id)[1:3]):
            if value is not None:
                if (end := constants(value)) is None or end.size != 1:
                    return None
                ends[at] = end.item()
        return ends[0], ends[1]

    def keeps_encoding(self, node: Node) -> bool:
        return node.op in _SELECTING or super().keeps_encoding(node)

    def result_encoding(self, graph: Graph, value: Value, constants: Constants) -> Encoding | None:
        node = graph[value.node]
        if node.op == "QuantizeLinear":
            dtype = helper.tensor_dtype_to_np_dtype(node.attrs.get("output_dtype") or 2)
            scale, zero = (_input(graph, node, port) for port in (1, 2))
            return _encoding(node, scale, zero, constants, dtype, node.attrs.get("axis", 1))
        fused = _fused(graph, node)
        if fused is None or fused.result is None:
            return None
        scale, zero = (_input(graph, node, port) for port in fused.result)
        # With no zero point, the result has the type of the first operand.
        like = self.operand_encoding(graph, node, next(iter(fused.operands)), constants)
        dtype = np.dtype("int8" if like and like.least < 0 else "uint8")
        return _encoding(node, scale, zero, constants, dtype, None)

    def operand_encoding(
        self, graph: Graph, node: Node, port: int, constants: Constants
    ) -> Encoding | None:
        fused = _fused(graph, node)
        if node.op == "DequantizeLinear" and port == 0:
            ports, axis = _ONE[0], node.attrs.get("axis", 1)
        elif fused:
            ports = fused.operands.get(port)
            axis = 0 if fused.op == "Conv" or node.attrs.get("transB") else -1
        else:
            return None
        if ports is None or (source := _input(graph, node, port)) is None:
            return None
        scale, zero = (_input(graph, node, each) for each in ports)
        data = graph[source.node].data
        dtype = np.dtype("uint8") if data is None or data.dtype is None else data.dtype
        if node.op in _SUMS:
            scale = _scale_in_tail(graph, node, port)
        return _encoding(node, scale, zero, constants, dtype, axis)

    def unpacked(self, graph: Graph, node: Node, port: int, constants: Constants) -> Array | None:
        if (node.op, port) not in (("MatMulNBits", 1), ("GatherBlockQuantized", 0)):
            return None
        sources = (_input(graph, node, each) for each in (port, 2, 3))
        stored, scale, zero = (source and constants(source) for source in sources)
        if not isinstance(stored, np.ndarray) or not isinstance(scale, np.ndarray):
            return None
        bits, block = node.attrs.get("bits", 4), node.attrs.get("block_size", 128)
        axis, is_packed = node.attrs.get("quantize_axis", 1), stored.dtype == np.uint8
        if node.op == "MatMulNBits":
            stored, scale = (each.reshape(node.attrs["N"], -1) for each in (stored, scale))
        if not isinstance(zero, np.ndarray):
            zero = np.array(1 << bits - 1 if is_packed else 0)
        elif zero.dtype == np.uint8:
            zero = _fields(zero.reshape(*scale.shape[:-1], -1), bits)[..., : scale.shape[-1]]
        else:
            zero = zero.reshape(scale.shape)
        stored = _fields(stored, bits) if is_packed else stored
        real = Encoding.of(stored.dtype, scale, zero, axis, block).decode(stored)
        return real[:, : node.attrs["K"]].T if node.op == "MatMulNBits" else real

    def folded_factor(
        self, graph: Graph, node: Node, folded: Sequence[Node], constants: Constants
    ) -> Array | None:
        norm, *more = folded
        is_next = norm.op == "BatchNormalization" and _input(graph, norm, 0) == Value(node.id)
        if node.op != "Conv" or more or not is_next:
            return None
        sources = _input(graph, node, 1), _input(graph, norm, 1), _input(graph, norm, 4)
        weight, scale, variance = (None if each is None else constants(each) for each in sources)
        if weight is None or scale is None or variance is None:
            return None
        if not scale.shape == variance.shape == weight.shape[:1]:
            return None
        factor = scale / np.sqrt(variance + norm.attrs.get("epsilon", 1e-5))
        return np.asarray(factor.reshape(-1, *[1] * (weight.ndim - 1)))

    def quantiser_alias(self, node: Node) -> str:
        return f"{node.name}_MatMul" if node.op == "Gemm" else ""

    def converter(
        self, conversion: Conversion, dtype: DType | None, encoding: Encoding | None
    ) -> Converter | None:
        if conversion is Conversion.CAST and dtype is not None:
            return Converter("Cast", {"to": helper.np_dtype_to_tensor_dtype(dtype)})
        if encoding is None or encoding.block:
            return None
        if (stored := _STORED_TYPES.get((int(encoding.least), int(encoding.most)))) is None:
            return None
        op = "QuantizeLinear" if conversion is Conversion.QUANTISE else "DequantizeLinear"
        shape = () if encoding.axis is None else (-1,)
        scale = encoding.scale.reshape(shape)
        zero = np.broadcast_to(encoding.zero_point.reshape(shape), scale.shape).astype(stored)
        attrs = {} if encoding.axis is None else {"axis": encoding.axis}
        return Converter(op, attrs, {"scale": scale, "zero_point": zero})


def _fused(graph: Graph, node: Node) -> _Fused | None:
    if node.op != "QLinearConcat":
        return _FUSED.get(node.op)
    parts = range(2, len(graph.inputs(node.id)), 3)
    return _Fused("Concat", {port: (port + 1, port + 2) for port in parts}, (0, 1))


def _input(graph: Graph, node: Node, port: int | None) -> Value | None:
    inputs = graph.inputs(node.id)
    return inputs[port] if port is not None and port < len(inputs) else None


def _encoding(
    node: Node,
    scale: Value | None,
    zero: Value | None,
    constants: Constants,
    dtype: np.dtype[np.generic],
    axis: int | None,
) -> Encoding | None:
    scales = None if scale is None else constants(scale)
    zeros = np.zeros((), dtype) if zero is None else constants(zero)
    if scales is None or zeros is None:
        return None
    block = node.attrs.get("block_size", 0)
    return Encoding.of(zeros.dtype, scales, zeros, axis, block)


def _tail(graph: Graph, node: Node) -> tuple[int, ...]:
    """The Cast and the Mul that scale an integer sum, and an Add of its bias before them."""
    tail: list[int] = []
    at = node.id
    for op in ("Add", "Cast", "Mul") if node.op in _SUMS else ():
        readers = list(graph.successors(at))
        if len(readers) == 1 and graph[readers[0]].op == op:
            tail.append(at := readers[0])
        elif op != "Add":
            return ()
    return tuple(tail)


def _scale_in_tail(graph: Graph, node: Node, port: int) -> Value | None:
    """The tail multiplies by the product of both operands' scales, in the operands' order."""
    source, other = graph.inputs(node.id)[port], graph.inputs(node.id)[1 - port]
    if source and graph[source.node].op == "DynamicQuantizeLinear":
        return Value(source.node, 1)
    tail = _tail(graph, node)
    products = [v for v in graph.inputs(tail[-1]) if v and v.node != tail[-2]] if tail else []
    if not products or other is None or graph[products[0].node].op != "Mul":
        return None
    factors = [v for v in graph.inputs(products[0].node) if v and v.node != other.node]
    return factors[port if len(factors) == 2 else 0] if factors else None


def _fields(packed: Array, bits: int) -> Array:
    """The numbers in each byte, lowest bits first, along the last axis."""
    fields = [(packed >> shift) & ((1 << bits) - 1) for shift in range(0, 8, bits)]
    return np.stack(fields, -1).reshape(*packed.shape[:-1], -1)
