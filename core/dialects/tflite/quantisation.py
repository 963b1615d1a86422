"""In TFLite a tensor states its own scale and zero point, and any op may compute on it."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from passlens.core.dialects.quantisation import (
    Constants,
    Conversion,
    Encoding,
    Quantisation,
)
from passlens.core.dialects.tflite.tables import Table, freeze, numbers, thaw
from passlens.core.dialects.tflite.tensors import DTYPES
from passlens.core.graph import Graph, Node, Output, Value

_BOUNDS = {
    "RELU": (0.0, np.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}


def parameters(output: Output) -> Table | None:
    """None if the tensor is not quantised. The converter gives every tensor a table."""
    table: Table | None = thaw(output.native).quantization
    has_scale = table is not None and table.scale is not None and len(table.scale)
    return table if has_scale or (table is not None and table.details) else None


def meaning(output: Output) -> Hashable:
    """Equal for two tensors in which the same integers stand for the same numbers."""
    if (table := parameters(output)) is None:
        return None
    scales = tuple(numbers(table.scale))
    axis = table.quantizedDimension or 0 if len(scales) > 1 else 0
    return scales, tuple(numbers(table.zeroPoint)), axis, table.details and freeze(table.details)


def encoding_of(output: Output) -> Encoding | None:
    """None also for blocks, whose scales are in other tensors."""
    table, dtype = parameters(output), DTYPES.get(thaw(output.native).type)
    if table is None or table.details or dtype is None or "int" not in dtype.name:
        return None
    scale = np.asarray(table.scale)
    zero_point = np.resize(numbers(table.zeroPoint) or [0], scale.shape)
    return Encoding.of(dtype, scale, zero_point, table.quantizedDimension or 0)


class TfliteQuantisation(Quantisation):
    absorbed = frozenset(_BOUNDS)

    def conversion(self, node: Node) -> Conversion | None:
        if node.full_op == "QUANTIZE":
            return Conversion.QUANTISE
        if node.full_op == "DEQUANTIZE":
            return Conversion.DEQUANTISE
        return super().conversion(node)

    def bounds(self, graph: Graph, node: Node, constants: Constants) -> tuple[float, float] | None:
        return _BOUNDS.get(node.full_op)

    def result_encoding(self, graph: Graph, value: Value, constants: Constants) -> Encoding | None:
        return encoding_of(graph[value.node].outputs[value.port])

    def operand_encoding(
        self, graph: Graph, node: Node, port: int, constants: Constants
    ) -> Encoding | None:
        value = next(iter(graph.inputs(node.id)[port:]), None)
        return value and self.result_encoding(graph, value, constants)
