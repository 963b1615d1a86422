"""Batch and local response normalisation."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.dialects.tensorflow.kernels.layout import channels_last, own_layout
from passlens.core.graph import Array, Node


def _batch_norm(
    node: Node, x: Array, scale: Array, offset: Array, mean: Array, variance: Array
) -> list[Array]:
    """The outputs after the third are scratch space for gradients, with no defined value."""
    image = channels_last(node, x).astype(np.float64)
    statistics = [mean, variance]
    if node.attrs.get("is_training", True):
        axes, count = tuple(range(x.ndim - 1)), math.prod(image.shape[:-1])
        if not count:
            raise ValueError("an empty batch has no statistics")
        mean, variance = image.mean(axes), image.var(axes)
        seen = [mean, variance * count / max(count - 1, 1)]
        weight = node.attrs.get("exponential_avg_factor", 1.0)
        pairs = zip(statistics, seen, strict=True)
        statistics = [new if weight == 1 else old + (new - old) * weight for old, new in pairs]
    deviation = np.sqrt(variance.astype(np.float64) + node.attrs.get("epsilon", 1e-4))
    result = own_layout(node, (image - mean) * (scale / deviation) + offset)
    return [result.astype(x.dtype), *(values.astype(scale.dtype) for values in statistics)]


def _local_response(node: Node, x: Array) -> Array:
    attrs, squares = node.attrs, np.square(x.astype(np.float64))
    radius, sums = attrs.get("depth_radius", 5), np.empty_like(squares)
    for channel in range(x.shape[-1]):
        sums[..., channel] = squares[..., max(channel - radius, 0) : channel + radius + 1].sum(-1)
    divisor = (attrs.get("bias", 1.0) + attrs.get("alpha", 1.0) * sums) ** attrs.get("beta", 0.5)
    return np.asarray(x / divisor).astype(x.dtype)


FUNCTIONS: Mapping[str, Function] = {
    "FusedBatchNorm": _batch_norm,
    "FusedBatchNormV2": _batch_norm,
    "FusedBatchNormV3": _batch_norm,
    "LRN": _local_response,
}
