"""Resizing, cropping, moving blocks of pixels, and choosing among boxes."""

from __future__ import annotations

from collections.abc import Mapping

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    FLOAT32,
    INT32,
    ShapeRule,
    Sizes,
    agreed_size,
    checked_sizes,
    divided,
    elements,
    exactly,
    operand,
    ranked,
    unknown_sizes,
)
from passlens.core.dialects.tensorflow.inference.windows import from_channels_last, to_channels_last
from passlens.core.graph import UNKNOWN, Fact, Shape
from passlens.core.graph.dims import product
from passlens.core.inference.call import Call, InferenceError


def _image_size(fact: Fact) -> Sizes:
    sizes = exactly(2, fact, "the size")
    if any(isinstance(size, int) and size < 1 for size in sizes):
        raise InferenceError(f"the size {Shape(sizes)} must be positive")
    return sizes


def _resize(call: Call) -> Fact:
    x = operand(call)
    batch, _, _, channels = ranked(x, 4)
    dtype = x.dtype if call.node.op == "ResizeNearestNeighbor" else FLOAT32
    return Fact.of(dtype, (batch, *_image_size(call.input(1)), channels))


def _crop_and_resize(call: Call) -> Fact:
    *_, channels = ranked(call.input(0), 4, "the image")
    boxes, _ = ranked(call.input(1), 2, "the boxes")
    (indices,) = ranked(call.input(2), 1, "the box indices")
    count = agreed_size([boxes, indices], "the numbers of boxes and of box indices")
    return Fact.of(FLOAT32, (count, *_image_size(call.input(3)), channels))


def _space_and_depth(call: Call) -> Fact:
    node, x, block = call.node, operand(call), call.node.attrs["block_size"]
    if node.attrs.get("data_format") == "NCHW_VECT_C":
        return Fact.of(x.dtype, unknown_sizes(5))
    batch, height, width, channels = to_channels_last(node, ranked(x, 4))
    if node.op == "SpaceToDepth":
        shape = (batch, divided(height, block), divided(width, block), channels * block * block)
    else:
        shape = (batch, height * block, width * block, divided(channels, block * block))
    return Fact.of(x.dtype, from_channels_last(node, shape))


def _space_and_batch(call: Call) -> Fact:
    node, x = call.node, operand(call)
    blocks = elements(call.input(1)) if node.op.endswith("ND") else (node.attrs["block_size"],) * 2
    if x.shape is None or blocks is None:
        return Fact.of(x.dtype, unknown_sizes(x.rank))
    if len(x.shape) <= len(blocks):
        raise InferenceError(f"{x.shape} has too few axes for blocks of {Shape(blocks)}")
    edges = exactly(2 * len(blocks), call.input(len(call.inputs) - 1), "the margins")
    margins = [before + after for before, after in zip(edges[::2], edges[1::2], strict=True)]
    axes = zip(x.shape[1:], blocks, margins, strict=False)
    if node.op.startswith("SpaceToBatch"):
        batch = x.shape[0] * product(blocks)
        image = [divided(size + margin, block) for size, block, margin in axes]
    else:
        batch = divided(x.shape[0], product(blocks))
        image = [size * block - margin for size, block, margin in axes]
    return Fact.of(x.dtype, checked_sizes((batch, *image, *x.shape[len(blocks) + 1 :])))


def _non_max_suppression(call: Call) -> list[Fact]:
    node = call.node
    padded = node.attrs.get("pad_to_max_output_size", False)
    shape = exactly(1, call.input(2), "the number of boxes to keep") if padded else (UNKNOWN,)
    indices, count = Fact.of(INT32, shape), Fact.of(INT32, ())
    if node.op.endswith("V5"):
        return [indices, Fact.of(operand(call, 1).dtype, shape), count]
    return [indices, count] if node.op.endswith("V4") else [indices]


def _combined_non_max_suppression(call: Call) -> list[Fact]:
    batch, *_ = ranked(call.input(0), 4, "the boxes")
    (total,) = exactly(1, call.input(3), "the number of boxes to keep")
    kept = UNKNOWN if call.node.attrs.get("pad_per_class", False) else total
    per_box = Fact.of(FLOAT32, (batch, kept))
    return [Fact.of(FLOAT32, (batch, kept, 4)), per_box, per_box, Fact.of(INT32, [batch])]


_RESIZES = ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea")
_BATCH_MOVES = ("SpaceToBatch", "SpaceToBatchND", "BatchToSpace", "BatchToSpaceND")
_SUPPRESSIONS = [f"NonMaxSuppression{version}" for version in ("", "V2", "V3", "V4", "V5")]

RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(_RESIZES, _resize),
    **dict.fromkeys(("SpaceToDepth", "DepthToSpace"), _space_and_depth),
    **dict.fromkeys(_BATCH_MOVES, _space_and_batch),
    **dict.fromkeys(_SUPPRESSIONS, _non_max_suppression),
    "CombinedNonMaxSuppression": _combined_non_max_suppression,
    "CropAndResize": _crop_and_resize,
}
