import math

import numpy as np

from passlens.core.dialects.onnx.inference.operands import axes_of
from passlens.core.dialects.onnx.passes.fusion.checks import SINGLE_OR_HALF, require_opset
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import spread
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.weights import scalar
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    const,
    either,
    known,
    op,
    require,
    rule,
    value,
)

EXAMPLE = """
g (float[N,4] x) => (float[N,4] y) <int64[1] axes = {-1}, float two = {2}, float epsilon = {1e-5}> {
    mean = ReduceMean(x, axes)
    centred = Sub(x, mean)
    squared = Pow(centred, two)
    variance = ReduceMean(squared, axes)
    guarded = Add(variance, epsilon)
    deviation = Sqrt(guarded)
    y = Div(centred, deviation)
}"""

_MEANS = ["ReduceMean", "GlobalAveragePool"]
_X = value("x")
_MEAN = op(_MEANS, _X, role="mean")
_CENTRED = op("Sub", _X, _MEAN, role="centred")
_SQUARED = either(
    op("Pow", _CENTRED, const(2, role="two"), role="square"),
    op("Mul", _CENTRED, _CENTRED, role="square"),
)
_VARIANCE = op(_MEANS, _SQUARED, role="variance")
_GUARDED = op("Add", _VARIANCE, const(role="epsilon"), role="guard", either_order=True)
_DEVIATION = op("Sqrt", _GUARDED, role="deviation")
_INVERSE = either(
    op("Reciprocal", _DEVIATION, role="inverse"),
    op("Div", const(1, role="one"), _DEVIATION, role="inverse"),
)
_GAIN = either(_INVERSE, op("Mul", _INVERSE, const(role="scale"), role="gain", either_order=True))
# Some exporters subtract the mean a second time, so this need not be the Sub above.
_NUMERATOR = op("Sub", _X, _MEAN, role="numerator")
# TensorFlow computes x * gain + (bias - mean * gain).
_MEAN_TERM = op("Mul", _MEAN, _GAIN, role="mean_term", either_order=True)
_DISTRIBUTED = op(
    "Add",
    op("Sub", const(role="bias"), _MEAN_TERM, role="offset"),
    op("Mul", _X, _GAIN, role="x_term", either_order=True),
    either_order=True,
)
_PARTS = (
    *("mean", "centred", "square", "variance", "guard", "deviation", "inverse", "gain"),
    *("numerator", "mean_term", "offset", "x_term"),
)


@rule(
    either(
        op("Div", _NUMERATOR, _DEVIATION),
        op("Mul", _NUMERATOR, _GAIN, either_order=True),
        _DISTRIBUTED,
    ),
    formats=["onnx"],
    example=EXAMPLE,
)
def fuse_layer_norm(m: Match, edit: Edit) -> None:
    """(x - mean) / Sqrt(variance + epsilon) over the last axes is one LayerNormalization.

    It needs opset 17. A scale and a bias after it follow in steps of affine-into-norm. It refuses
    other axes, axes of unknown size, types other than float32 and float16, and if anything else
    reads a result on the way.
    """
    require_opset(m, 17, "LayerNormalization")
    dtype = float_type(m.x, SINGLE_OR_HALF)
    shape = known(m.x.shape, f'the shape of "{m.x.name}" is not known')
    axes = _averaged_axes(m.mean, len(shape))
    require(axes == _averaged_axes(m.variance, len(shape)), "mean and variance take different axes")
    require(axes == list(range(len(shape)))[-len(axes) :], f"the axes {axes} are not the last ones")
    sizes = [size for size in shape[-len(axes) :] if isinstance(size, int) and size > 0]
    require(len(sizes) == len(axes), f"the normalised axes of {shape} are empty or not fixed")
    if m.gain is not None and m.bias is not None:
        shared = all(m.gain.output in term.inputs for term in (m.x_term, m.mean_term))
        require(shared, "the input and its mean are scaled differently")
    require_private(m.root, *(m[role] for role in _PARTS))
    require_rounding_is_harmless(m.root.output)
    for number in filter(None, (m.two, m.one)):
        scalar(number, m.x)
    epsilon = scalar(m.epsilon, m.x)
    require(epsilon > 0, f"epsilon is {epsilon:g}, which is not positive")
    padded = [1] * (len(shape) - len(sizes)) + sizes
    parameters = [np.ones(math.prod(sizes)) if m.scale is None else spread(m.scale, padded)]
    if m.bias is not None:
        parameters.append(spread(m.bias, padded))
    constants = [edit.constant(values.reshape(sizes), dtype) for values in parameters]
    edit.replace(m.root, "LayerNormalization", m.x, *constants, axis=-len(axes), epsilon=epsilon)


def _averaged_axes(mean: NodeView, rank: int) -> list[int]:
    axes = tuple(range(2, rank)) if mean.op == "GlobalAveragePool" else axes_of(mean.call)
    require(bool(axes), f"{mean.name} does not name its axes as constants")
    require(mean.attr("keepdims", 1) == 1, f"{mean.name} drops the axes that it averages")
    return sorted(axis + rank if axis < 0 else axis for axis in axes or ())
