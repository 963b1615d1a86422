"""Ops that round floats to the steps of a quantised range, in float32 as TensorFlow does."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.graph import Array, Node

_HALF = np.float32(0.5)


def _fake(node: Node, x: Array, low: Array, high: Array) -> Array:
    """The range is moved so that zero falls on a step."""
    bits = node.attrs.get("num_bits", 8)
    if not 2 <= bits <= 16:
        raise ValueError("num_bits must be from 2 to 16")
    first, last = np.float32(node.attrs.get("narrow_range", False)), np.float32(2**bits - 1)
    scale, inverse = (high - low) / (last - first), (last - first) / (high - low)
    zero = np.floor(np.clip(first - low / scale, first, last) + _HALF)
    bottom, top = (first - zero) * scale, (last - zero) * scale
    steps = np.floor((np.clip(x, bottom, top) - bottom) * inverse + _HALF)
    return np.where((low == 0) & (high == 0), np.float32(0), (steps + (first - zero)) * scale)


def _fake_by_attributes(node: Node, x: Array) -> Array:
    low, high = node.attrs.get("min", -6.0), node.attrs.get("max", 6.0)
    if low >= high:
        raise ValueError("min must be less than max")
    return _fake(node, x, np.array(low, np.float32), np.array(high, np.float32))


FUNCTIONS: Mapping[str, Function] = {
    "FakeQuantWithMinMaxArgs": _fake_by_attributes,
    "FakeQuantWithMinMaxVars": _fake,
    "FakeQuantWithMinMaxVarsPerChannel": _fake,
}
