"""Pooling, normalisation, attention and quantisation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError, wide
from passlens.core.dialects.openvino.inference.attributes import element_type, flag, word
from passlens.core.dialects.openvino.kernels.convolutions import margins
from passlens.core.graph import Array, Node


def _windows(node: Node, x: Array, fill: float) -> tuple[Array, tuple[int, ...]]:
    """Every window, and the axes that run along one."""
    kernel, strides = node.attr_ints("kernel"), node.attr_ints("strides")
    dilations = node.attr_ints("dilations") if word(node, "dilations") else [1] * len(kernel)
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations, strict=True)]
    geometry = enumerate(zip(x.shape[2:], spans, strides, strict=True))
    pads = [(0, 0), (0, 0), *(margins(node, at, *each) for at, each in geometry)]
    image = np.pad(x, pads, constant_values=fill)
    sizes = zip(image.shape[2:], spans, strides, strict=True)
    if word(node, "rounding_type", "floor") != "floor" and any((n - s) % by for n, s, by in sizes):
        raise UnsettledError("there is no built-in kernel for a window that hangs over the edge")
    views: Any = np.lib.stride_tricks.sliding_window_view
    steps = (slice(None, None, step) for step in (*strides, *dilations))
    return views(image, spans, range(2, x.ndim))[:, :, *steps], tuple(range(-len(kernel), 0))


def _max_pool(node: Node, x: Array) -> list[Array]:
    windows, axes = _windows(node, wide(x).astype(np.float64), -np.inf)
    results = [windows.max(axes).astype(x.dtype)]
    if len(node.outputs) > 1:
        inner = x.shape[int(node.attrs.get("axis", 0)) :]
        places = np.broadcast_to(np.arange(np.prod(inner)).reshape(inner), x.shape)
        flat = *results[0].shape, -1
        best = windows.reshape(flat).argmax(-1, keepdims=True)
        found = np.take_along_axis(_windows(node, places, 0)[0].reshape(flat), best, -1)
        results.append(found[..., 0].astype(element_type(node, "index_element_type") or np.int64))
    return results


def _average_pool(node: Node, x: Array) -> Any:
    if x.dtype.kind in "iu":
        raise UnsettledError("devices disagree on how to round an average of integers")
    windows, axes = _windows(node, wide(x), 0)
    excludes = flag(node, "exclude-pad") or flag(node, "exclude_pad")
    counts = _windows(node, np.ones((1, 1, *x.shape[2:])), not excludes)[0].sum(axes)
    return (windows.sum(axes) / np.maximum(counts, 1)).astype(x.dtype)


def _mvn(node: Node, x: Array, axes: Array | None = None) -> Any:
    if axes is None:
        raise UnsettledError("there is no built-in kernel for the MVN of opset2")
    named, eps = tuple(axes.reshape(-1).tolist()), float(node.attrs["eps"])
    centred = wide(x) - wide(x).mean(named, keepdims=True)
    if flag(node, "normalize_variance"):
        variance = np.square(centred).mean(named, keepdims=True)
        is_inside = word(node, "eps_mode") == "inside_sqrt"
        centred /= np.sqrt(variance + eps) if is_inside else np.sqrt(variance) + eps
    return centred.astype(x.dtype)


def _batch_norm(node: Node, *inputs: Array) -> Any:
    first, second, third, mean, variance = inputs
    # Files have the data first or third, by the opset and by who wrote them.
    x, scale, shift = (first, second, third) if first.ndim > 1 else (third, first, second)
    factor = wide(scale) / np.sqrt(wide(variance) + float(node.attrs["epsilon"]))
    return np.moveaxis((np.moveaxis(wide(x), 1, -1) - mean) * factor + shift, -1, 1).astype(x.dtype)


def _log_softmax(node: Node, x: Array) -> Any:
    shifted = wide(x) - x.max(axis := int(node.attrs.get("axis", 1)), keepdims=True)
    return (shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))).astype(x.dtype)


def _einsum(node: Node, *operands: Array) -> Any:
    equation = str(node.attrs["equation"])
    return np.einsum(equation, *map(wide, operands), optimize=True).astype(operands[0].dtype)


def _attention(node: Node, query: Array, key: Array, value: Array, *rest: Array) -> Any:
    if len(rest) > 2:
        raise UnsettledError("there is no built-in kernel for attention with sinks")
    scale = rest[1].item() if len(rest) > 1 else query.shape[-1] ** -0.5
    scores = wide(query) @ wide(key).mT * scale
    if flag(node, "causal"):
        scores = np.where(np.tri(*scores.shape[-2:], dtype=np.bool), scores, -np.inf)
    elif rest:
        scores = np.where(rest[0], scores, -np.inf) if rest[0].dtype == bool else scores + rest[0]
    if np.isneginf(scores).all(-1).any():
        raise UnsettledError("devices disagree on a row that is masked whole")
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return (powers / powers.sum(-1, keepdims=True) @ wide(value)).astype(query.dtype)


def _fake_quantize(node: Node, x: Array, *limits: Array) -> Any:
    low, high, lowest, highest = map(wide, limits)
    steps = int(node.attrs["levels"]) - 1
    inside = np.rint((x - low) / (high - low) * steps) / steps * (highest - lowest) + lowest
    above = np.where(x > np.maximum(low, high), highest, inside)
    return np.where(x <= np.minimum(low, high), lowest, above).astype(x.dtype)


FUNCTIONS: Mapping[str, Function] = {
    "AvgPool": _average_pool,
    "BatchNormInference": _batch_norm,
    "Einsum": _einsum,
    "FakeQuantize": _fake_quantize,
    "LogSoftmax": _log_softmax,
    "MVN": _mvn,
    "MaxPool": _max_pool,
    "ScaledDotProductAttention": _attention,
}
