"""Lets a kernel work with channels last, whatever its node's data format."""

from passlens.core.dialects.tensorflow.inference.windows import from_channels_last, to_channels_last
from passlens.core.graph import Array, Node


def channels_last(node: Node, x: Array) -> Array:
    return x.transpose(to_channels_last(node, range(x.ndim)))


def own_layout(node: Node, x: Array) -> Array:
    return x.transpose(from_channels_last(node, range(x.ndim)))
