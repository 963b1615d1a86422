"""Random ops. Their numbers follow TensorFlow's laws, but are not those that it would draw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.graph import Array, Node

_STEPS = 2**7  # what the narrowest float can tell apart below 1


def _generator(node: Node) -> np.random.Generator:
    """The same node always makes the same draw. Two make the same only if their seeds say so."""
    seeds = [node.attrs.get(name, 0) % 2**64 for name in ("seed", "seed2")]
    return np.random.default_rng(seeds if any(seeds) else [0, 0, node.order + 1])


def _uniform(node: Node, shape: Array) -> Array:
    values = _generator(node).random(shape.tolist()).astype(node.attrs["dtype"])
    return np.where(values < 1, values, np.array(1 - 1 / _STEPS, values.dtype))


def _normal(node: Node, shape: Array) -> Array:
    return np.asarray(_generator(node).standard_normal(shape.tolist()), node.attrs["dtype"])


def _truncated_normal(node: Node, shape: Array) -> Array:
    generator = _generator(node)
    values = np.asarray(generator.standard_normal(size=shape.tolist()))
    while (far := np.abs(values) > 2).any():
        values[far] = generator.standard_normal(int(far.sum()))
    return values.astype(node.attrs["dtype"])


def _integers(node: Node, shape: Array, low: Array, high: Array) -> Array:
    return np.asarray(_generator(node).integers(low, high, shape.tolist()), low.dtype)


FUNCTIONS: Mapping[str, Function] = {
    "RandomShuffle": lambda node, x: _generator(node).permutation(x) if x.ndim else x,
    "RandomStandardNormal": _normal,
    "RandomUniform": _uniform,
    "RandomUniformInt": _integers,
    "TruncatedNormal": _truncated_normal,
}
