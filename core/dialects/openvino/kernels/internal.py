"""The ops that OpenVINO's own passes make, which it writes in dumps but cannot read back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, Kernel, UnsettledError, wide
from passlens.core.dialects.openvino.files.spelling import DTYPES
from passlens.core.dialects.openvino.inference.attributes import element_type, word
from passlens.core.graph import Array, Node

_KEEP_TYPES = frozenset({"Broadcast", "Gather", "Reshape", "Select", "ShapeOf", "Transpose"})


def _result(node: Node, values: Any, like: Array) -> Any:
    named = element_type(node, "output_type") or element_type(node, "out-type")
    return values.astype(named or like.dtype)


def _fully_connected(node: Node, x: Array, weights: Array, bias: Array | None = None) -> Any:
    product = wide(x) @ wide(weights).mT
    return _result(node, product if bias is None or not bias.size else product + bias, x)


def _compressed(node: Node, x: Array, weights: Array, bias: Array, *rest: Array) -> Any:
    """Each row of the weights has a scale and a zero for each of its groups."""
    if weights.ndim != 2 or any(each.size for each in rest[2:]):
        raise UnsettledError("there is no built-in kernel for this kind of compressed weights")

    def spread(values: Array) -> Array:
        groups = values.astype(np.float64).reshape(len(weights) if values.size > 1 else 1, -1)
        return groups.repeat(weights.shape[1] // groups.shape[1], 1)

    zero = spread(rest[1]) if len(rest) > 1 and rest[1].size else 0
    return _fully_connected(node, x, (weights.astype(np.float64) - zero) * spread(rest[0]), bias)


def _power_static(node: Node, x: Array) -> Any:
    scale, shift, power = (float(node.attrs[name]) for name in ("scale", "shift", "power"))
    return _result(node, (wide(x) * scale + shift) ** power, x)


def _leaky_relu(node: Node, x: Array) -> Any:
    return _result(node, np.where(x < 0, wide(x) * float(node.attrs["negative_slope"]), x), x)


def _swish(node: Node, x: Array) -> Any:
    return (x / (1 + np.exp(-wide(x) * float(node.attrs["alpha"])))).astype(x.dtype)


def _rms(node: Node, x: Array, gain: Array | None = None) -> Any:
    power = np.square(wide(x)).mean(-1, keepdims=True) + float(node.attrs["epsilon"])
    return _result(node, x / np.sqrt(power) * (1 if gain is None else gain), x)


def relaxed(kernel: Kernel, node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    """A type-relaxed op computes as if on the input types that it names, and gives those named."""
    taken = _as_named(node, "input_data_types", inputs)
    if node.op not in _KEEP_TYPES and any(x.dtype.kind == "f" for x in inputs[:2]):
        taken[:2] = (x.astype(np.result_type(*taken[:2])) for x in taken[:2])
    return _as_named(node, "output_data_types", kernel(node, taken))


def _as_named(node: Node, attribute: str, arrays: Sequence[Array]) -> list[Array]:
    converted = list(arrays)
    for at, name in enumerate(word(node, attribute).split(",")[: len(arrays)]):
        if (dtype := DTYPES.get(name.strip())) is None:
            continue
        if dtype.kind in "iu" and arrays[at].dtype.kind == "f":
            converted[at] = np.rint(arrays[at]).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        converted[at] = np.asarray(converted[at]).astype(dtype)
    return converted


FUNCTIONS: Mapping[str, Function] = {
    "FullyConnected": _fully_connected,
    "FullyConnectedCompressed": _compressed,
    "LeakyRelu": _leaky_relu,
    "PowerStatic": _power_static,
    "RMS": _rms,
    "SwishCPU": _swish,
}
