"""The TFLite ops that can be inserted by hand. Their options come from the schema."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from passlens.core.dialects.catalogue import Catalogue
from passlens.core.dialects.tflite.builder import RESULT_ATTRS, usual_options
from passlens.core.editing.signature import Signature
from passlens.core.graph import DType, Graph, Node

if TYPE_CHECKING:
    from passlens.core.rewrite import NodeView

_ARITHMETIC = """ADD DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND
    LOGICAL_OR MAXIMUM MINIMUM MUL NOT_EQUAL POW PRELU SQUARED_DIFFERENCE SUB"""
_INPUTS = {
    """ABS AVERAGE_POOL_2D CAST CEIL COS DEPTH_TO_SPACE DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH
    L2_NORMALIZATION LEAKY_RELU LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX MAX_POOL_2D NEG QUANTIZE RELU
    RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SHAPE SIGN SIN SOFTMAX SPACE_TO_DEPTH SQRT SQUARE
    SQUEEZE TANH ZEROS_LIKE""": range(1, 2),
    f"""{_ARITHMETIC} ARG_MAX ARG_MIN BATCH_MATMUL BROADCAST_TO CUMSUM EXPAND_DIMS GATHER MEAN
    MIRROR_PAD PAD REDUCE_MAX REDUCE_MIN REDUCE_PROD RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR REVERSE_V2 SUM TILE TRANSPOSE""": range(2, 3),
    "DEPTHWISE_CONV_2D FULLY_CONNECTED": range(2, 4),
    "CONV_2D PADV2 SELECT_V2 SLICE": range(3, 4),
    "STRIDED_SLICE": range(4, 5),
    "ADD_N CONCATENATION PACK": range(1, 2**31),
}
_LISTS = {"SQUEEZE": {"squeeze_dims": (0,)}}
_INDICES = {"out_type": "INT32", "output_type": "INT32"}


class TfliteCatalogue(Catalogue):
    index_type = np.dtype(np.int32)
    copies_required_attrs = False
    symmetric = frozenset(("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"))
    examples = "RELU, MUL(0.5), QUANTIZE(scale=0.1, zero_point=-128)"

    def __init__(self) -> None:
        listed = {op: Signature(count) for ops, count in _INPUTS.items() for op in ops.split()}
        super().__init__(listed, [*_ARITHMETIC.split(), "ADD_N", "CONCATENATION", "PACK"])

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        found = super().signature(graph, op, like)
        if op not in self.listed:
            return found
        usual = {} if op == "CAST" else usual_options(op)
        usual |= {name: value for name, value in _INDICES.items() if name in usual}
        attrs = {**usual, **_LISTS.get(op, {}), **found.attrs, **RESULT_ATTRS}
        inputs = self.listed[op].inputs if like is None else found.inputs
        return replace(found, inputs=inputs, attrs=attrs, defaults={**usual, **found.defaults})

    def default(self, node: NodeView, name: str) -> Any:
        return usual_options(node.op).get(name) if node.op in self.listed else None

    def operand_type(
        self, graph: Graph, op: str, port: int, known: Sequence[DType | None], whole: bool
    ) -> DType | None:
        """The builder quantises a number that is typed in beside a quantised tensor."""
        dtype = super().operand_type(graph, op, port, known, whole)
        return (
            np.dtype(np.float32)
            if not whole and str(dtype) in ("int8", "uint8", "int16")
            else dtype
        )
