"""What new and changed TFLite nodes need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from passlens.core.dialects.builder import Builder
from passlens.core.dialects.quantisation import Encoding
from passlens.core.dialects.tflite.formats import require_litert
from passlens.core.dialects.tflite.inference import keeps_type
from passlens.core.dialects.tflite.quantisation import encoding_of, parameters
from passlens.core.dialects.tflite.state import CUSTOM, VARIABLE
from passlens.core.dialects.tflite.tables import Table, freeze, thaw
from passlens.core.dialects.tflite.tensors import DTYPES, TYPE_NAMES
from passlens.core.dialects.traits import Trait
from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import Fact, Kind, ModelInfo, Node, Output, Tensor

if TYPE_CHECKING:
    from passlens.core.rewrite.draft import Draft

RESULT_ATTRS: Mapping[str, Any] = {"dtype": np.dtype(np.int8), "scale": 1.0, "zero_point": 0}
"""A new op may be given these, which are not its options but describe its first result."""
_USUAL = {"stride_w": 1, "stride_h": 1, "stride_d": 1, "depth_multiplier": 1, "beta": 1.0}
_REQUANTISE = """AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D
    MEAN REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SUM"""
_DATA_PORTS = {"SPLIT": 1, "SELECT": 1, "SELECT_V2": 1, "FILL": 1}


def usual_options(op: str) -> dict[str, Any]:
    """Every option of a builtin op that has a default. The schema's zeros would not always run."""
    require_litert("adding a TFLite op")
    from passlens.core.dialects.tflite.files import options, schema

    if op not in schema.members("BuiltinOperator"):
        raise EditError(str(unknown_name("op", op, schema.members("BuiltinOperator"))))
    kind = options.kind_for(op)
    blank = schema.defaults(kind) if kind else {}
    found = {name: _USUAL.get(name, blank[f]) for name, f in options.fields_of(kind).items()}
    return {name: value for name, value in found.items() if value is not None}


class TfliteBuilder(Builder):
    def new_op(self, node: Node, info: ModelInfo) -> tuple[Node, ModelInfo]:
        if node.domain == CUSTOM:
            return node, info
        usual = usual_options(node.full_op)
        return replace(
            node, attrs=node.attrs if node.op == "CAST" else usual | dict(node.attrs)
        ), info

    def complete(self, draft: Draft, at: int) -> None:
        node = draft[at]
        edges = {edge.target_port: edge for edge in draft.in_edges(at) if edge.carries_data}
        if not node.domain and node.op != VARIABLE:
            node = _with_described_result(node)
            _require_known_options(node)
        if node.op == "PACK":
            node = replace(node, attrs={**node.attrs, "values_count": len(edges)})
        data = edges.get(_DATA_PORTS.get(node.op, 0))
        if data and (keeps_type(node) or node.op in _REQUANTISE.split()):
            source = draft[data.source].outputs[data.source_port]
            if parameters(source):
                node = replace(node, outputs=tuple(_like(each, source) for each in node.outputs))
                _quantise_operands(draft, node, [edge.source for edge in edges.values()], source)
        if node != draft[at]:
            draft.nodes[at] = node

    def goes_by_tensor(self, node: Node) -> bool:
        return node.kind is Kind.INPUT and not node.name


def _require_known_options(node: Node) -> None:
    require_litert("changing a TFLite op")
    from passlens.core.dialects.tflite.files import options

    if why := options.why_unfit(node.op, options.kind_for(node.op), node.attrs):
        raise EditError(why)


def _like(output: Output, source: Output) -> Output:
    """A new result is quantised as its input is, unless the edit says otherwise."""
    if output.native:
        return output
    tensor = thaw(source.native)
    return replace(
        output, native=freeze(Table("Tensor", type=tensor.type, quantization=tensor.quantization))
    )


def _quantise_operands(draft: Draft, node: Node, sources: list[int], data: Output) -> None:
    """A new constant in quantised arithmetic holds real numbers, and needs a scale."""
    encoding, dtype = encoding_of(data), DTYPES.get(thaw(data.native).type)
    if not Trait.ELEMENTWISE.includes(node) or encoding is None or dtype is None:
        return
    for operand in map(draft.__getitem__, sources):
        if operand.data is None or operand.id in draft.graph or operand.outputs[0].native:
            continue
        real, own = operand.data.array.astype(np.float32), encoding
        if node.op not in ("MAXIMUM", "MINIMUM"):  # which compare the stored integers
            middle = (encoding.least + encoding.most + 1) // 2
            scale = float(np.abs(real).max(initial=0)) / (encoding.most - middle) or 1.0
            own = Encoding.of(dtype, np.array(scale), np.array(middle))
        quantization = _table(own.scale, own.zero_point)
        tensor = Table("Tensor", type=TYPE_NAMES[dtype], quantization=quantization)
        outputs = (replace(operand.outputs[0], native=freeze(tensor)),)
        stored = Tensor.of(own.encode(real).astype(dtype))
        draft.nodes[operand.id] = replace(operand, data=stored, outputs=outputs)


def _table(scale: Any, zero_point: Any) -> Table:
    scales = np.array(scale, np.float32).reshape(-1)
    zero_points = np.resize(np.array(zero_point, np.int64), scales.shape)
    return Table("QuantizationParameters", scale=scales, zeroPoint=zero_points)


def _with_described_result(node: Node) -> Node:
    attrs = dict(node.attrs)
    dtype, scale, zero_point = (attrs.pop(name, None) for name in RESULT_ATTRS)
    if (dtype is None and scale is None) or not node.outputs:
        if node.op in ("CAST", "QUANTIZE") and not node.outputs[0].native:
            raise EditError(
                f"{node.op} needs the attribute {'dtype' if node.op == 'CAST' else 'scale'}"
            )
        return node
    first = node.outputs[0]
    tensor = Table("Tensor", **thaw(first.native).fields)
    if dtype is None:
        is_whole = tensor.type in ("INT8", "UINT8", "INT16")
        dtype = DTYPES[tensor.type] if is_whole else RESULT_ATTRS["dtype"]
    if (dtype := np.dtype(dtype)) not in TYPE_NAMES:
        raise EditError(f"TFLite has no type {dtype}")
    quantization = None if scale is None else _table(scale, zero_point or 0)
    tensor = tensor.but(type=TYPE_NAMES[dtype], quantization=quantization)
    first = replace(first, stated=Fact(dtype), native=freeze(tensor))
    return replace(node, attrs=attrs, outputs=(first, *node.outputs[1:]))
