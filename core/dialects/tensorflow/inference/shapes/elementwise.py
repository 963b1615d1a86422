"""Ops whose output has the shape of their input, or of their inputs broadcast."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    BOOL,
    FLOAT32,
    INT32,
    INT64,
    STRING,
    ShapeRule,
    agreed_shape,
    agreed_size,
    broadcast_shape,
    input_shapes,
    operand,
    ranked,
    type_attr,
    with_size,
)
from passlens.core.dialects.tensorflow.inference.windows import is_channels_first
from passlens.core.graph import UNKNOWN, DType, Fact
from passlens.core.inference.call import Call, InferenceError

_LIKE_INPUT = (
    *("Abs", "Neg", "Sign", "Square", "Sqrt", "Rsqrt", "Reciprocal", "Inv", "Invert"),
    *("Exp", "Expm1", "Log", "Log1p", "Erf", "Erfc", "Lgamma", "Digamma"),
    *("Floor", "Ceil", "Round", "Rint", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Sigmoid", "Softplus", "Softsign"),
    *("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softmax", "LogSoftmax", "LRN"),
    *("ZerosLike", "OnesLike", "ClipByValue", "Cumsum", "Cumprod", "MatrixBandPart"),
    *("ReverseV2", "ReverseSequence", "Roll", "RandomShuffle", "InvertPermutation"),
    *("TensorScatterUpdate", "TensorScatterAdd", "AdjustContrastv2", "AdjustHue"),
    *("AdjustSaturation", "RGBToHSV", "HSVToRGB", "FakeQuantWithMinMaxArgs"),
    *("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"),
    *(f"QuantizeAndDequantize{version}" for version in ("", "V2", "V3", "V4")),
)
_ARITHMETIC = (
    *("Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "FloorDiv"),
    *("TruncateDiv", "Mod", "FloorMod", "TruncateMod", "Pow", "Maximum", "Minimum", "Atan2"),
    *("SquaredDifference", "Xlogy", "Xdivy", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    *("LeftShift", "RightShift"),
)
_COMPARISONS = ("Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr")
_TESTS = ("LogicalNot", "IsNan", "IsInf", "IsFinite")
_HASHES = ("StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong")


def _like_input(call: Call) -> Fact:
    x = operand(call)
    return Fact(x.dtype, x.shape)


def _retyped(call: Call, default: DType | None = None, attr: str = "") -> Fact:
    return Fact(type_attr(call, attr, default), call.input(0).shape)


def _arithmetic(call: Call) -> Fact:
    return Fact.of(operand(call).dtype, broadcast_shape(input_shapes(call)))


def _comparison(call: Call) -> Fact:
    return Fact.of(BOOL, broadcast_shape(input_shapes(call)))


def _equality(call: Call) -> Fact:
    left, right = input_shapes(call)
    if (
        call.node.attrs.get("incompatible_shape_error", True)
        or left == right
        or () in (left, right)
    ):
        return _comparison(call)
    # Shapes that turn out not to broadcast give a scalar.
    return Fact(BOOL)


def _add_n(call: Call) -> Fact:
    return Fact.of(operand(call).dtype, agreed_shape(input_shapes(call)))


def _select(call: Call) -> Fact:
    return Fact.of(operand(call, 1).dtype, agreed_shape(input_shapes(call)[1:]))


def _select_v2(call: Call) -> Fact:
    return Fact.of(operand(call, 1).dtype, broadcast_shape(input_shapes(call)))


def _bias_add(call: Call) -> Fact:
    x = operand(call)
    (biases,) = ranked(call.input(1), 1, "the bias")
    if x.shape is None:
        return Fact(x.dtype)
    if len(x.shape) < 2:
        raise InferenceError(f"the input must have rank 2 or more, but is {x.shape}")
    axis = 1 if is_channels_first(call.node) else len(x.shape) - 1
    channels = agreed_size([x.shape[axis], biases], "the numbers of channels and of biases")
    return Fact.of(x.dtype, with_size(x.shape, axis, channels))


def _batch_norm(call: Call) -> list[Fact]:
    x, scale = operand(call), call.input(1)
    channels = x.shape[1 if is_channels_first(call.node) else -1] if x.shape else UNKNOWN
    statistic = Fact.of(scale.dtype, [channels])
    return [Fact(x.dtype, x.shape), statistic, statistic]


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(_LIKE_INPUT, _like_input),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys(("Equal", "NotEqual"), _equality),
    **dict.fromkeys(_TESTS, partial(_retyped, default=BOOL)),
    **dict.fromkeys(_HASHES, partial(_retyped, default=INT64)),
    **dict.fromkeys(("AsString", "StringLower"), partial(_retyped, default=STRING)),
    **dict.fromkeys(("BiasAdd", "BiasAddV1"), _bias_add),
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), _batch_norm),
    "AddN": _add_n,
    "BatchNormWithGlobalNormalization": _like_input,
    "Bucketize": partial(_retyped, default=INT32),
    "Cast": partial(_retyped, attr="DstT"),
    "ComplexAbs": partial(_retyped, default=FLOAT32, attr="Tout"),
    "Dequantize": partial(_retyped, default=FLOAT32, attr="dtype"),
    "Select": _select,
    "SelectV2": _select_v2,
    "StringToNumber": partial(_retyped, default=FLOAT32, attr="out_type"),
    "_FusedBatchNormEx": _batch_norm,
}
