"""Types and shapes. Most ops are TensorFlow's under other names, and take its rules.

Where no rule applies, the shape that the file states is a hint: LiteRT works it out anew.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    agreed_size,
    broadcast_shape,
    elements,
    ranked,
)
from passlens.core.dialects.tensorflow.inference.windows import Slide
from passlens.core.dialects.tflite.ops import activation_of
from passlens.core.dialects.tflite.quantisation import parameters
from passlens.core.dialects.tflite.tables import thaw
from passlens.core.dialects.tflite.tensors import DTYPES
from passlens.core.dialects.traits import Trait
from passlens.core.graph import NOTHING_KNOWN, Dialect, Dim, DType, Fact, Node, Output
from passlens.core.graph.dims import floor_div, product
from passlens.core.inference.call import Call, InferenceError, Inferred

_SPELLED_ALIKE = """Abs AddN ArgMax ArgMin BroadcastTo Cast Ceil Cos DepthToSpace Div Elu Equal Exp
    ExpandDims Fill Floor FloorDiv FloorMod GatherNd Greater GreaterEqual Less LessEqual Log
    LogicalAnd LogicalNot LogicalOr Maximum Mean Minimum MirrorPad Mul Neg NotEqual OneHot Pack Pad
    PadV2 Pow Range Rank Relu Relu6 Reshape ResizeBilinear ResizeNearestNeighbor ReverseV2 Round
    Rsqrt ScatterNd Select SelectV2 Shape Sign Sin Slice SpaceToDepth Split SplitV Sqrt Square
    SquaredDifference Squeeze StridedSlice Sub Sum Tanh Tile TopKV2 Transpose Unpack Where
    ZerosLike BatchToSpaceND SpaceToBatchND"""
_TWINS = {
    **{op.upper(): op for op in _SPELLED_ALIKE.split()},
    **{f"REDUCE{op.upper()}": op for op in ("All", "Any", "Max", "Min", "Prod")},
    "ADD": "AddV2",
    "BATCHMATMUL": "BatchMatMulV2",
    "CONCATENATION": "ConcatV2",
    "GATHER": "GatherV2",
    "LOGISTIC": "Sigmoid",
}
"""By the op's name without its underscores."""
_ATTRS = {"num_splits": "num_split"}
_SHAPED_LIKE_INPUT = """CUMSUM DENSIFY DEQUANTIZE DYNAMIC_UPDATE_SLICE FAKE_QUANT GELU HARD_SWISH
    L2_NORMALIZATION LEAKY_RELU LOCAL_RESPONSE_NORMALIZATION LOG_SOFTMAX QUANTIZE RELU_0_TO_1
    RELU_N1_TO_1 REVERSE_SEQUENCE SOFTMAX"""
_RESULT_TYPES = {
    "DEQUANTIZE": "FLOAT32",
    "SHAPE": "INT32",
    "ARG_MAX": "INT32",
    "ARG_MIN": "INT32",
}
_TYPE_OPTIONS = ("out_type", "output_type")
_QUANTISED_TYPES = ("int8", "uint8", "int16")


def infer(call: Call) -> Inferred:
    node = call.node
    found = () if node.domain else _by_rule(call)
    proved, hinted = [], []
    for port, output in enumerate(node.outputs):
        stated = output.stated or NOTHING_KNOWN
        fact = found[port] if port < len(found) else NOTHING_KNOWN
        dtype = _result_type(node, output, fact)
        if stated.container:
            fact = stated
        elif str(dtype) != str(fact.dtype) or not _holds_values(call, output):
            fact = Fact(dtype, fact.shape)
        proved.append(fact)
        hinted.append(replace(fact, shape=stated.shape) if fact.shape is None else fact)
    return Inferred(tuple(hinted), proved=None if hinted == proved else tuple(proved))


def keeps_type(node: Node) -> bool:
    return (Trait.MOVES | Trait.ELEMENTWISE).includes(node) and node.op != "CAST"


def _result_type(node: Node, output: Output, inferred: Fact) -> DType | None:
    """Many kernels take it from the tensor that they write to."""
    if keeps_type(node) and inferred.dtype is not None:
        return inferred.dtype
    declared = _declared_type(node, output)
    return inferred.dtype if declared is None else declared


def _declared_type(node: Node, output: Output) -> DType | None:
    for option in map(node.attrs.get, _TYPE_OPTIONS):
        if isinstance(option, np.dtype) or option in ("INT32", "INT64"):
            return DTYPES.get(option, option)  # type: ignore[arg-type]
    if output.stated and output.stated.dtype is not None:
        return output.stated.dtype
    is_fixed = node.op in ("CAST", "QUANTIZE")
    return DTYPES.get(thaw(output.native).type if is_fixed else _RESULT_TYPES.get(node.op, ""))


def _holds_values(call: Call, output: Output) -> bool:
    """Whether TensorFlow's op gives the same values, and not just the same shape."""
    if call.node.op in ("SHAPE", "RANK"):
        return True
    may_be_quantised = any(fact and str(fact.dtype) in _QUANTISED_TYPES for fact in call.inputs)
    return not (may_be_quantised or activation_of(call.node) or parameters(output))


def _by_rule(call: Call) -> Sequence[Fact]:
    node = call.node
    if rule := _RULES.get(node.op):
        data = call.input(2 if node.op == "TRANSPOSE_CONV" else 0)
        return [Fact.of(data.dtype, rule(call))]
    twin = _TWINS.get(node.op.replace("_", ""))
    if twin is None or node.attrs.get("offset") or not node.outputs:
        return ()
    attrs = {_ATTRS.get(name, name): value for name, value in node.attrs.items()}
    if (dtype := _declared_type(node, node.outputs[0])) is not None:
        attrs |= dict.fromkeys(("DstT", *_TYPE_OPTIONS), dtype)
    inputs = list(call.inputs)
    if twin in ("ConcatV2", "GatherV2"):
        inputs.append(Fact.constant(np.array(attrs.pop("axis", 0), np.int32)))
    elif twin == "Reshape" and (
        call.optional_input(1) is None or call.input(1).rank not in (1, None)
    ):
        target = attrs.get("new_shape", ())
        inputs[1:] = [Fact.constant(np.array(() if target == (0,) else target, np.int32))]
    like = Node(node.id, twin, Dialect.TENSORFLOW, attrs=attrs, outputs=node.outputs)
    return definition_of(Dialect.TENSORFLOW).infer(Call(like, inputs, call.info)).outputs


def _slid(call: Call, window: Sequence[Dim], channels: Dim) -> Sequence[Dim]:
    attrs = call.node.attrs
    batch, *image, _ = ranked(call.input(0), 4)
    padding = (0, 0) if attrs.get("padding") in ("VALID", 1) else None
    sizes = []
    for axis, size, extent in zip("hw", image, window, strict=True):
        steps = attrs.get(f"stride_{axis}", 0), attrs.get(f"dilation_{axis}_factor", 1)
        if min(steps) < 1:
            raise InferenceError("its strides and dilations must be positive")
        sizes.append(Slide(*steps, padding).positions(size, extent))
    return batch, *sizes, channels


def _convolution(call: Call) -> Sequence[Dim]:
    filters, *window, channels = ranked(call.input(1), 4, "the filter")
    return _slid(call, window, channels if call.node.op == "DEPTHWISE_CONV_2D" else filters)


def _pool(call: Call) -> Sequence[Dim]:
    window = [call.node.attrs.get(f"filter_{side}", 0) for side in ("height", "width")]
    return _slid(call, window, ranked(call.input(0), 4)[3])


def _fully_connected(call: Call) -> Sequence[Dim] | None:
    shape, (units, width) = call.input(0).shape, ranked(call.input(1), 2, "the weights")
    if shape is None or not shape:
        return None
    if not call.node.attrs.get("keep_num_dims"):
        return product(shape[:-1]) if shape[-1] == width else floor_div(
            product(shape), width
        ), units
    agreed_size([shape[-1], width], "the widths of the input and the weights")
    return *shape[:-1], units


def _lookup(call: Call) -> Sequence[Dim] | None:
    indices, table = call.input(0).shape, call.input(1).shape
    return None if indices is None or table is None else (*indices, *table[1:])


def _transposed_convolution(call: Call) -> Sequence[Dim] | None:
    sizes = elements(call.input(0))
    return None if sizes is None or any(isinstance(n, int) and n < 0 for n in sizes) else sizes


_RULES: dict[str, Callable[[Call], Sequence[Dim] | None]] = {
    **dict.fromkeys(_SHAPED_LIKE_INPUT.split(), lambda call: call.input(0).shape),
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), _convolution),
    **dict.fromkeys(("AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"), _pool),
    **dict.fromkeys(
        ("ATAN2", "PRELU"), lambda call: broadcast_shape([call.input(at).shape for at in (0, 1)])
    ),
    "EMBEDDING_LOOKUP": _lookup,
    "FULLY_CONNECTED": _fully_connected,
    "TRANSPOSE_CONV": _transposed_convolution,
}
