"""The ops that Grappler's remapper makes: a layer, and the steps that `fused_ops` names."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError
from passlens.core.dialects.tensorflow.kernels import (
    convolutions,
    elementwise,
    normalization,
    reductions,
)
from passlens.core.graph import Array, Node

_PLAIN = {**convolutions.FUNCTIONS, **elementwise.FUNCTIONS, **reductions.FUNCTIONS}
_OPERANDS = {"Add": 1, "BiasAdd": 1, "FusedBatchNorm": 4, "Mul": 1}
_ACTIVATIONS: Mapping[str, Callable[[Array], Array]] = {
    "GeluApproximate": lambda x: (
        x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    ),
    "GeluExact": lambda x: x / 2 * np.vectorize(math.erfc, [float])(-x / math.sqrt(2)),
    "Identity": lambda x: x,
    "_FusedHardSwish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "_MklSwish": lambda x: x / (1 + np.exp(-x)),
}


def _step(node: Node, op: str, x: Array, *operands: Array) -> Array:
    if op in _ACTIVATIONS:
        return _ACTIVATIONS[op](x.astype(np.float64)).astype(x.dtype)
    attrs = {**node.attrs, "alpha": node.attrs.get("leakyrelu_alpha", 0.2), "is_training": False}
    node = replace(node, op=op, attrs=attrs)
    if op == "FusedBatchNorm":
        return np.asarray(normalization.FUNCTIONS[op](node, x, *operands)[0])
    if op not in _PLAIN:
        raise UnsettledError(f"there is no built-in kernel for a fused {op}")
    return np.asarray(_PLAIN[op](node, x, *operands))


def _layer(op: str, node: Node, x: Array, weights: Array, *operands: Array) -> Array:
    if x.dtype.kind in "iu":
        raise UnsettledError(f"there is no built-in kernel for {node.op} on integers")
    result = _step(node, op, x, weights)
    for name in node.attrs.get("fused_ops", ()):
        count = _OPERANDS.get(name, 0)
        result, operands = _step(node, name, result, *operands[:count]), operands[count:]
    if operands:
        raise UnsettledError(f"{node.op} has inputs that none of its steps is known to take")
    return result


def _batch_norm(node: Node, *inputs: Array) -> list[Array]:
    result, *statistics = normalization.FUNCTIONS["FusedBatchNormV3"](node, *inputs[:5])
    activation = node.attrs.get("activation_mode", "Identity")
    return [_step(node, activation, sum(inputs[5:], result)), *statistics]


FUNCTIONS: Mapping[str, Function] = {
    **{
        f"_Fused{op}": partial(_layer, op)
        for op in ("Conv2D", "Conv3D", "DepthwiseConv2dNative", "MatMul")
    },
    "_FusedBatchNormEx": _batch_norm,
}
