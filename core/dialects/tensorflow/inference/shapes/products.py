"""Matrix products."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    ShapeRule,
    Sizes,
    agreed_size,
    broadcast_shape,
    input_shapes,
    operand,
    ranked,
    type_attr,
)
from passlens.core.graph import Dim, Fact
from passlens.core.inference.call import Call, InferenceError


def _matrix_product(call: Call, left: Sizes, right: Sizes, flags: tuple[str, str]) -> Sizes:
    rows, inner = reversed(left) if call.node.attrs.get(flags[0]) else left
    other_inner, columns = reversed(right) if call.node.attrs.get(flags[1]) else right
    agreed_size([inner, other_inner], "the matrices' inner sizes")
    return rows, columns


def _mat_mul(call: Call) -> Fact:
    left, right = (ranked(call.input(port), 2, "each input") for port in (0, 1))
    shape = _matrix_product(call, left, right, ("transpose_a", "transpose_b"))
    return Fact.of(operand(call).dtype, shape)


def _batch_mat_mul(call: Call) -> Fact:
    dtype = type_attr(call, "Tout", operand(call).dtype)
    left, right = input_shapes(call)
    if left is None or right is None:
        return Fact(dtype)
    if min(len(left), len(right)) < 2:
        raise InferenceError(f"the inputs must have rank 2 or more, but are {left} and {right}")
    batch = broadcast_shape([left[:-2], right[:-2]]) or ()
    matrix = _matrix_product(call, left[-2:], right[-2:], ("adj_x", "adj_y"))
    return Fact.of(dtype, (*batch, *matrix))


def _einsum(call: Call) -> Fact:
    dtype = operand(call).dtype
    terms, result = call.node.attrs["equation"].replace(" ", "").split("->")
    sizes: dict[str, list[Dim]] = defaultdict(list)
    batches: list[Sizes | None] = []
    for port, term in enumerate(terms.split(",")):
        before, ellipsis, after = term.partition("...")
        fact, labels = call.input(port), before + after
        spare = max((fact.rank or 0) - len(labels), 0) if ellipsis else 0
        shape = ranked(fact, len(labels) + spare, f"input {port}")
        labelled = shape[: len(before)] + shape[len(before) + spare :]
        for label, size in zip(labels, labelled, strict=True):
            sizes[label].append(size)
        if ellipsis:
            batches.append(None if fact.shape is None else shape[len(before) :][:spare])
    agreed = {label: agreed_size(sizes[label], f'the sizes of "{label}"') for label in sizes}
    before, ellipsis, after = result.partition("...")
    batch = broadcast_shape(batches) if ellipsis else ()
    if batch is None:
        return Fact(dtype)
    return Fact.of(dtype, (*(agreed[at] for at in before), *batch, *(agreed[at] for at in after)))


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), _batch_mat_mul),
    "Einsum": _einsum,
    "MatMul": _mat_mul,
    "_FusedMatMul": _mat_mul,
}
