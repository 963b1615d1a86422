"""Arithmetic, comparisons, activations and casts."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import (
    Function,
    UnsettledError,
    ignoring_node,
)
from passlens.core.graph import Array, Node

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


def _dividing(function: Callable[[Array, Array], Any], x: Array, y: Array) -> Any:
    if _is_integer(y) and not y.all():
        raise ValueError("integer division by zero")
    return function(x, y)


def _divide(x: Array, y: Array) -> Any:
    return (x - np.fmod(x, y)) // y if _is_integer(x) else x / y


def _truncate_divide(x: Array, y: Array) -> Any:
    return _divide(x, y) if _is_integer(x) else np.trunc(x / y)


def _floor_divide(x: Array, y: Array) -> Any:
    # numpy's // is exact for floats, so 1 // 0.1 is 9. TensorFlow rounds the quotient first.
    return x // y if _is_integer(x) else np.floor(x / y)


def _in_double(function: Callable[[Array], Any], x: Array) -> Any:
    return np.asarray(function(x.astype(np.float64))).astype(x.dtype)


def _elu(x: Array) -> Array:
    return np.where(x < 0, np.expm1(x), x)


def _leaky_relu(node: Node, x: Array) -> Array:
    return np.where(x > 0, x, x * np.array(node.attrs.get("alpha", 0.2), x.dtype))


def _cast(node: Node, x: Array) -> Array:
    target = np.dtype(node.attrs["DstT"])
    if "O" in (x.dtype.kind, target.kind):
        raise ValueError("text cannot be cast")
    if node.attrs.get("Truncate") and target.kind not in "iub" and target != x.dtype:
        raise UnsettledError("a cast that truncates floats is not supported")
    if target.kind in "iu" and x.dtype.kind not in "iub":
        whole, limits = np.trunc(x.real.astype(np.float64)), np.iinfo(target)
        if not np.all((whole >= limits.min) & (whole < limits.max + 1)):
            raise UnsettledError(f"a value does not fit in {target}")
    return (x if target.kind in "cb" else x.real).astype(target)


def _equal(node: Node, x: Array, y: Array) -> Any:
    sizes = zip(reversed(x.shape), reversed(y.shape), strict=False)
    compatible = all(a == b or 1 in (a, b) for a, b in sizes)
    lenient = not node.attrs.get("incompatible_shape_error", True)
    return np.False_ if lenient and not compatible else np.equal(x, y)


def _select(condition: Array, x: Array, y: Array) -> Array:
    """A vector of conditions chooses whole rows."""
    return np.where(condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


def _ones_like(x: Array) -> Array:
    return np.ones(x.shape, x.dtype)


def _zeros_like(x: Array) -> Array:
    return np.full(x.shape, b"" if x.dtype == object else 0, x.dtype)


_PLAIN: Mapping[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Add": np.add,
    "AddN": lambda *terms: reduce(np.add, terms),
    "AddV2": np.add,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atan2": np.arctan2,
    "Atanh": np.arctanh,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Ceil": np.ceil,
    "ClipByValue": lambda x, low, high: np.maximum(np.minimum(x, high), low),
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Div": partial(_dividing, _divide),
    "DivNoNan": lambda x, y: np.where(y == 0, _zeros_like(y), x / y),
    "Elu": _elu,
    "Erf": partial(_in_double, np.frompyfunc(math.erf, 1, 1)),
    "Erfc": partial(_in_double, np.frompyfunc(math.erfc, 1, 1)),
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Floor": np.floor,
    "FloorDiv": partial(_dividing, _floor_divide),
    "FloorMod": partial(_dividing, np.mod),
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "Inv": np.reciprocal,
    "Invert": np.invert,
    "IsFinite": np.isfinite,
    "IsInf": np.isinf,
    "IsNan": np.isnan,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Log": np.log,
    "Log1p": np.log1p,
    "LogicalAnd": np.logical_and,
    "LogicalNot": np.logical_not,
    "LogicalOr": np.logical_or,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Mod": partial(_dividing, np.fmod),
    "Mul": np.multiply,
    "MulNoNan": lambda x, y: np.where(y == 0, _zeros_like(y), x * y),
    "Neg": np.negative,
    "OnesLike": _ones_like,
    "Pow": np.power,
    "RealDiv": partial(_dividing, _divide),
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, x.dtype.type(0)),
    "Relu6": lambda x: np.minimum(np.maximum(x, x.dtype.type(0)), x.dtype.type(6)),
    "Rint": np.rint,
    "Round": lambda x: x if _is_integer(x) else np.rint(x),
    "Rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
    "Select": _select,
    "SelectV2": np.where,
    "Selu": partial(_in_double, lambda x: _SELU_SCALE * np.where(x < 0, _SELU_ALPHA * _elu(x), x)),
    "Sigmoid": partial(_in_double, lambda x: 1 / (1 + np.exp(-x))),
    "Sign": np.sign,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Softplus": partial(_in_double, lambda x: np.logaddexp(x, 0)),
    "Softsign": partial(_in_double, lambda x: x / (1 + np.abs(x))),
    "Sqrt": np.sqrt,
    "Square": np.square,
    "SquaredDifference": lambda x, y: (x - y) * np.conj(x - y),
    "Sub": np.subtract,
    "Tan": np.tan,
    "Tanh": np.tanh,
    "TruncateDiv": partial(_dividing, _truncate_divide),
    "TruncateMod": partial(_dividing, np.fmod),
    "ZerosLike": _zeros_like,
}

FUNCTIONS: Mapping[str, Function] = {
    **{op: ignoring_node(function) for op, function in _PLAIN.items()},
    "Cast": _cast,
    "Equal": _equal,
    "LeakyRelu": _leaky_relu,
    "NotEqual": lambda node, x, y: np.logical_not(_equal(node, x, y)),
}
