"""Operations that carry their input's sizes through, so that symbols stay provably equal."""

from __future__ import annotations

from passlens.core.dialects.openvino.compression import widened, widens
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact
from passlens.core.graph.dims import broadcast
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Call, Infer, InferenceError, Inferred

_SAME_SHAPE = """
    Abs Acos Acosh Asin Asinh Atan Atanh BatchNormInference Ceiling Clamp Cos Cosh CumSum Elu Erf
    Exp Floor Gelu GroupNormalization HSigmoid HSwish HardSigmoid Identity LRN Log LogSoftmax
    LogicalNot MVN Mish Negative NormalizeL2 PReLU ReLU Relu Round Selu Sigmoid Sign Sin Sinh
    SoftMax SoftPlus SoftSign Softmax Sqrt Swish Tan Tanh
"""
_ARITHMETIC = "Add Divide FloorMod Maximum Minimum Mod Multiply Power SquaredDifference Subtract"
_SAME_BATCH = "AvgPool Convolution ConvolutionBackpropData GroupConvolution MaxPool"


def _same_shape(call: Call) -> Inferred:
    return Inferred((Fact(call.input(0).dtype, call.input(0).shape),))


def _arithmetic(call: Call) -> Inferred:
    left, right = call.input(0), call.input(1)
    if call.node.attrs.get("auto_broadcast", "numpy").lower() != "numpy":
        return _same_shape(call)
    if left.shape is None or right.shape is None:
        return Inferred((Fact(left.dtype),))
    try:
        return Inferred((Fact(left.dtype, broadcast(left.shape, right.shape)),))
    except ValueError as error:
        raise InferenceError(str(error)) from error


def _same_batch(call: Call) -> Inferred:
    data = call.input(0)
    shape = data.shape and (data.shape[0], *[UNKNOWN] * (len(data.shape) - 1))
    return Inferred((Fact.of(data.dtype, shape),))


def _convert(call: Call) -> Inferred:
    """Small constants are converted, since axes and scales may be stored in another type."""
    source = call.input(0)
    if source.data is not None and widens(call.node, source.data):
        return Inferred((Fact.constant(widened(source.data)),))
    dtype = (call.node.outputs[0].stated or NOTHING_KNOWN).dtype
    if dtype is not None and source.data is not None and source.data.size <= MAX_ELEMENTS:
        converted = source.data.array.astype(dtype)
        # How a value that does not fit is rounded or clamped is the device's choice.
        if (converted == source.data.array).all():
            return Inferred((Fact.constant(converted),))
    return Inferred((Fact(dtype, source.shape),))


ELEMENTWISE: dict[str, Infer] = {
    **dict.fromkeys(_SAME_SHAPE.split(), _same_shape),
    **dict.fromkeys(_ARITHMETIC.split(), _arithmetic),
    **dict.fromkeys(_SAME_BATCH.split(), _same_batch),
    "Convert": _convert,
}
