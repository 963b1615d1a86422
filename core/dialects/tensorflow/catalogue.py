"""TensorFlow's common ops. Their specification is in a library that need not be installed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from passlens.core.dialects.catalogue import Catalogue, each_of
from passlens.core.dialects.tensorflow.files.signatures import KEEPS_TYPE
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError
from passlens.core.graph import (
    DType,
    Fact,
    Node,
)

_ARITHMETIC = each_of(
    "Add AddV2 Div FloorDiv FloorMod Maximum Minimum Mul Pow RealDiv SquaredDifference Sub", 2
)
_COMPARISONS = each_of(
    "Equal Greater GreaterEqual Less LessEqual NotEqual", 2, T=np.dtype(np.float32)
)
_LISTED = {
    **_COMPARISONS,
    **each_of("Abs Ceil Cos Elu Erf Exp Floor Identity Log LogSoftmax Neg Reciprocal Relu", 1),
    **each_of("Relu6 Round Rsqrt Selu Sigmoid Sign Sin Softmax Softplus Sqrt Square Tanh", 1),
    **_ARITHMETIC,
    **each_of("ExpandDims Pad Reshape Tile Transpose", 2),
    **each_of("Max Mean Min Prod Sum", 2, keep_dims=False),
    **each_of("ClipByValue Slice", 3),
    **each_of("BiasAdd", 2, data_format="NHWC"),
    **each_of("MatMul", 2, transpose_a=False, transpose_b=False),
    **each_of("LeakyRelu", 1, alpha=0.2),
    **each_of("Squeeze", 1, squeeze_dims=(0,)),
    "Cast": Signature(range(1, 2), {"DstT": np.dtype(np.float32), "Truncate": False}, ("DstT",)),
}
_DEFAULTS = {
    **dict.fromkeys(["adj_x", "adj_y", "align_corners", "half_pixel_centers", "keep_dims"], False),
    **dict.fromkeys(["transpose_a", "transpose_b", "Truncate"], False),
    **dict.fromkeys(
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0
    ),
    **dict.fromkeys(["Pack.axis", "Unpack.axis", "GatherV2.batch_dims"], 0),
    **dict.fromkeys(["Conv2D.dilations", "DepthwiseConv2dNative.dilations"], (1, 1, 1, 1)),
    **dict.fromkeys(
        ["AvgPool3D.data_format", "Conv3D.data_format", "MaxPool3D.data_format"], "NDHWC"
    ),
    "data_format": "NHWC",
    "LeakyRelu.alpha": 0.2,
    "Squeeze.squeeze_dims": (),
}
_TYPED_PORTS = {
    **dict.fromkeys(("Conv2DBackpropInput", "Fill", "Select", "SelectV2", "Split"), 1),
    **dict.fromkeys(("OneHot", "SparseToDense"), 2),
}
"""The input whose type `T` is, where that is not the first."""
_INDEX_TYPES = {
    **dict.fromkeys(["ConcatV2", "Max", "Mean", "Min", "Prod", "Sum"], "Tidx"),
    **dict.fromkeys(["Slice", "StridedSlice"], "Index"),
    "ExpandDims": "Tdim",
    "Pad": "Tpaddings",
    "Reshape": "Tshape",
    "Tile": "Tmultiples",
    "Transpose": "Tperm",
}


class TensorFlowCatalogue(Catalogue):
    count_attr = "num_split"
    index_type = np.dtype(np.int32)
    symmetric = frozenset(("Add", "AddN", "Maximum", "Minimum", "SquaredDifference"))
    defaults = _DEFAULTS

    def __init__(self) -> None:
        super().__init__(_LISTED, [*_ARITHMETIC, *_COMPARISONS, "BiasAdd", "ClipByValue", "MatMul"])

    def type_attrs(self, signature: Signature, op: str, read: Fact) -> Mapping[str, Any]:
        if read.dtype is None:
            raise EditError(f"the tensor's type is not known, and {op} must state it")
        if op == "Cast":
            return {"SrcT": read.dtype}
        return {"T": read.dtype} if op in KEEPS_TYPE or "T" in signature.attrs else {}

    def input_attrs(
        self, signature: Signature, op: str, read: Sequence[Fact | None]
    ) -> Mapping[str, Any]:
        found = dict(super().input_attrs(signature, op, read[_TYPED_PORTS.get(op, 0) :]))
        if "N" in signature.attrs:
            found["N"] = len(read) - (op == "ConcatV2")
        if op in _INDEX_TYPES and read and read[-1] and read[-1].dtype is not None:
            found[_INDEX_TYPES[op]] = read[-1].dtype
        return found

    def tied_types(self, node: Node, inputs: Sequence[DType | None]) -> Sequence[DType | None]:
        stated = node.attrs.get("T" if node.op in KEEPS_TYPE else "SrcT")
        return [*(inputs if node.op in self.same_types else inputs[:1]), stated]
