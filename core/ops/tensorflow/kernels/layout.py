"""Lets a kernel work with channels last, whatever its node's data format."""

from passlens.core.graph import Array, Node
from passlens.core.ops.tensorflow.windows import from_channels_last, to_channels_last


def channels_last(node: Node, x: Array) -> Array:
    return x.transpose(to_channels_last(node, range(x.ndim)))


def own_layout(node: Node, x: Array) -> Array:
    return x.transpose(from_channels_last(node, range(x.ndim)))
