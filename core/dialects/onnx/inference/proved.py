"""Which of the inferred facts are proved, and which are only hints.

An operator belongs in `PROVED` only if `test_against_onnxruntime.py` compares
each of its versions with onnxruntime. That test fails for one that it does not cover.

It covers opsets 7 to 28. Some cases of listed operators have hinted sizes: a ConvTranspose with
SAME padding or `output_shape`, a Resize that keeps the aspect ratio, a Range of fractions, and
NonZero of a scalar. Before 1.32, onnxruntime gives a wrong shape when it reduces an empty tensor,
and that is assumed not to happen.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import onnx

from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact
from passlens.core.inference.call import Call

OPSETS = range(7, 29)
"""In any other opset, an operator is proved only if it is the same as in one of these."""
_LAST_OPSET = {  # onnxruntime does not run their later versions
    "DequantizeLinear": 27,
    "QuantizeLinear": 27,
    "RandomNormalLike": 21,
    "RandomUniformLike": 21,
    "Upsample": 9,
}

_STANDARD = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization
    BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Concat
    ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh CumSum DepthToSpace DequantizeLinear Div
    Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand Flatten Floor GRU Gather
    GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual
    GridSample HardSigmoid HardSwish Hardmax Identity If InstanceNormalization IsInf IsNaN LRN LSTM
    LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization LpPool MatMul
    MatMulInteger Max MaxPool Mean Min Mish Mod Mul Neg NonZero Not OneHot Or PRelu Pad Pow
    QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RNN RandomNormalLike RandomUniformLike
    Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize Round ScatterElements ScatterND Selu
    Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt
    Squeeze Sub Sum Swish Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Upsample
    Where Xor
"""
_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB = "BiasGelu FastGelu Gelu QuickGelu"
PROVED = frozenset([*_STANDARD.split(), *(f"{_CONTRIB_DOMAIN}.{op}" for op in _CONTRIB.split())])


def proved_part(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    """What is proved of a node's inferred outputs, or None if all is."""
    node = call.node
    op = node.full_op
    if op in PROVED and (node.domain or _is_tested(op, call.info.opsets.get("", 0))):
        return _IN_PART[op](call, outputs) if op in _IN_PART and outputs else None
    if node.domain == _CONTRIB_DOMAIN:
        # Even the types are guessed. Those that the file states, a runtime checks on loading.
        return tuple((output.stated or NOTHING_KNOWN).type_only() for output in node.outputs)
    return _types(outputs)


def covered_opsets(op: str) -> range:
    return range(OPSETS[0], _LAST_OPSET.get(op, OPSETS[-1]) + 1)


@lru_cache(maxsize=1024)
def _is_tested(op: str, opset: int) -> bool:
    nearest = min(max(opset, OPSETS[0]), covered_opsets(op)[-1])
    if not onnx.defs.has(op, opset) or not onnx.defs.has(op, nearest):
        return False
    here, there = (onnx.defs.get_schema(op, each).since_version for each in (opset, nearest))
    return here == there


def _types(outputs: tuple[Fact, ...]) -> tuple[Fact, ...]:
    return tuple(fact.type_only() for fact in outputs)


def _leading(outputs: tuple[Fact, ...], axes: int) -> tuple[Fact, ...]:
    """Only the ranks, and the sizes of the first few axes."""
    return tuple(
        Fact.of(f.dtype, f.shape and [s if at < axes else UNKNOWN for at, s in enumerate(f.shape)])
        for f in outputs
    )


def _conv_transpose(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    attrs = call.node.attrs
    works_out_pads = "output_shape" in attrs or attrs.get("auto_pad", "").startswith("SAME")
    return _leading(outputs, 2) if works_out_pads else None


def _non_zero(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    """For a scalar, onnx gives no rows and onnxruntime gives one."""
    return _leading(outputs, 0) if call.input(0).rank == 0 else None


def _prelu(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    """onnxruntime lets the slope widen the result, and the standard does not."""
    return _types(outputs) if call.input(1).shape is None else None


def _range(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    """With fractions, the count depends on the precision that a runtime divides in."""
    bounds = (fact.const for fact in call.inputs if fact)
    rounds = any(
        bound.dtype.kind != "i" and not _is_small_and_whole(float(bound.item()))
        for bound in bounds
        if bound is not None and bound.size == 1
    )
    return _leading(outputs, 0) if rounds else None


def _is_small_and_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**22


def _resize(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    stretches = call.node.attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch"
    return None if stretches else _leading(outputs, 0)


_IN_PART: dict[str, Callable[[Call, tuple[Fact, ...]], tuple[Fact, ...] | None]] = {
    "ConvTranspose": _conv_transpose,
    "NonZero": _non_zero,
    "PRelu": _prelu,
    "Range": _range,
    "Resize": _resize,
}
