"""Arithmetic, comparisons, activations and conversions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError
from passlens.core.dialects.openvino.files.spelling import DTYPES
from passlens.core.dialects.openvino.inference.attributes import flag, word
from passlens.core.graph import Array, Node

_erf = np.vectorize(math.erf, otypes=[float])


def _binary(function: Callable[[Array, Array], Any], node: Node, x: Array, y: Array) -> Any:
    broadcast = word(node, "auto_broadcast", "numpy")
    if broadcast == "pdpd":
        raise UnsettledError("there is no built-in kernel for pdpd broadcasting")
    if broadcast != "numpy" and x.shape != y.shape:
        raise ValueError(f"the shapes {x.shape} and {y.shape} differ, and broadcasting is off")
    if x.dtype != y.dtype:
        raise ValueError(f"the types {x.dtype} and {y.dtype} differ")
    return function(x, y)


def _divide(node: Node, x: Array, y: Array) -> Any:
    if x.dtype.kind not in "iu":
        return _binary(np.divide, node, x, y)
    if not y.all():
        raise UnsettledError("devices disagree on integer division by zero")
    floors = flag(node, "m_pythondiv", True)
    return _binary(np.floor_divide, node, x if floors else x - np.fmod(x, y), y)


def _in_double(function: Callable[..., Any], node: Node, x: Array, *rest: Array) -> Any:
    return np.asarray(function(x.astype(np.float64), *rest)).astype(x.dtype)


def _clamp(node: Node, x: Array) -> Any:
    low, high = float(node.attrs["min"]), float(node.attrs["max"])
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        return np.clip(x, math.ceil(max(low, limits.min)), math.floor(min(high, limits.max)))
    return np.clip(x, low, high).astype(x.dtype)


def _convert(node: Node, x: Array) -> Array:
    named = node.attrs["destination_type"]
    if isinstance(named, str) and named not in DTYPES:
        raise UnsettledError(f"numpy has no type like {named}")
    target = DTYPES[named] if isinstance(named, str) else np.dtype(named)
    if target.kind in "iu" and x.size:
        whole, limits = np.trunc(x.astype(np.float64)), np.iinfo(target)
        if x.dtype != target and not np.all((whole >= limits.min) & (whole <= limits.max)):
            raise UnsettledError(f"devices disagree on a value that does not fit in {target}")
    return x.astype(target)


def _elu(node: Node, x: Array) -> Any:
    return np.where(x < 0, float(node.attrs["alpha"]) * np.expm1(x), x).astype(x.dtype)


def _gelu(node: Node, x: Array) -> Any:
    wide = x.astype(np.float64)
    if word(node, "approximation_mode") == "tanh":
        step = np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3))
    else:
        step = _erf(wide / math.sqrt(2))
    return (wide * (1 + step) / 2).astype(x.dtype)


def _prelu(node: Node, x: Array, slope: Array) -> Array:
    if slope.ndim == 1 and x.ndim > 1 and len(slope) == x.shape[1]:
        slope = slope.reshape(-1, *[1] * (x.ndim - 2))
    return np.where(x < 0, x * slope, x)


_BINARY: Mapping[str, Callable[[Array, Array], Any]] = {
    "Add": np.add,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalXor": np.logical_xor,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Multiply": np.multiply,
    "NotEqual": np.not_equal,
    "Power": np.power,
    "SquaredDifference": lambda x, y: np.square(x - y),
    "Subtract": np.subtract,
}
_SMOOTH: Mapping[str, Callable[..., Any]] = {
    "Cos": np.cos,
    "Erf": _erf,
    "Exp": np.exp,
    "HSigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "HSwish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "HardSigmoid": lambda x, alpha, beta: np.clip(x * alpha.item() + beta.item(), 0, 1),
    "Log": np.log,
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Selu": lambda x, alpha, scale: scale.item() * np.where(x < 0, alpha.item() * np.expm1(x), x),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sin": np.sin,
    "SoftPlus": lambda x: np.logaddexp(x, 0),
    "SoftSign": lambda x: x / (1 + np.abs(x)),
    "Sqrt": np.sqrt,
    "Swish": lambda x, beta=1: x / (1 + np.exp(-x * beta)),
    "Tanh": np.tanh,
}

FUNCTIONS: Mapping[str, Function] = {
    **{op: partial(_binary, function) for op, function in _BINARY.items()},
    **{op: partial(_in_double, function) for op, function in _SMOOTH.items()},
    **dict.fromkeys(("ReLU", "Relu"), lambda node, x: np.maximum(x, x.dtype.type(0))),
    "Abs": lambda node, x: np.abs(x),
    "Ceiling": lambda node, x: np.ceil(x).astype(x.dtype),
    "Clamp": _clamp,
    "Convert": _convert,
    "Divide": _divide,
    "Elu": _elu,
    "Floor": lambda node, x: np.floor(x).astype(x.dtype),
    "Gelu": _gelu,
    "LogicalNot": lambda node, x: np.logical_not(x),
    "Negative": lambda node, x: np.negative(x),
    **dict.fromkeys(("PReLU", "PRelu"), _prelu),
    "Select": lambda node, condition, x, y: np.where(condition, x, y),
    "Sign": lambda node, x: np.sign(x),
}
