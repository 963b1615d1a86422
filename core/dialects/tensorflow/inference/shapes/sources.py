"""Ops that turn a tensor into its shape, or a shape into a tensor."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    FLOAT32,
    INT32,
    INT64,
    ShapeRule,
    checked_sizes,
    elements,
    exactly,
    operand,
    ranked,
    type_attr,
)
from passlens.core.graph import UNKNOWN, Dim, Fact
from passlens.core.graph.dims import derived, floor_div, is_size, product
from passlens.core.inference.call import Call, InferenceError


def _shapes(call: Call) -> list[Fact]:
    dtype = type_attr(call, "out_type", INT32)
    shapes = (call.input(port).shape for port in range(len(call.inputs)))
    return [
        Fact.of(dtype, [UNKNOWN])
        if shape is None or dtype is None
        else Fact.of_elements(dtype, [len(shape)], shape)
        for shape in shapes
    ]


def _size(call: Call) -> Fact:
    dtype, shape = type_attr(call, "out_type", INT32), call.input(0).shape
    if shape is None or dtype is None:
        return Fact.of(dtype, ())
    return Fact.of_elements(dtype, (), [product(shape)])


def _rank(call: Call) -> Fact:
    rank = call.input(0).rank
    return Fact.of(INT32, ()) if rank is None else Fact.of_elements(INT32, (), [rank])


def _fill(call: Call, attr: str = "T") -> Fact:
    return Fact.of(operand(call, 1, attr).dtype, checked_sizes(elements(call.input(0))))


def _random(call: Call) -> Fact:
    return Fact.of(type_attr(call, "dtype", FLOAT32), checked_sizes(elements(call.input(0))))


def _multinomial(call: Call) -> Fact:
    batch, _ = ranked(call.input(0), 2, "the logits")
    samples = exactly(1, call.input(1), "the number of samples")
    return Fact.of(type_attr(call, "output_dtype", INT64), checked_sizes((batch, *samples)))


def _range(call: Call) -> Fact:
    return Fact.of(operand(call, attr="Tidx").dtype, [_range_length(call)])


def _range_length(call: Call) -> Dim:
    facts = [call.input(port) for port in range(3)]
    values = [
        fact.data.array.reshape(())[()] for fact in facts if fact.data and fact.data.size == 1
    ]
    if len(values) == 3:
        first, limit, delta = values
        if delta == 0 or (first > limit if delta > 0 else first < limit):
            raise InferenceError(f"steps of {delta} do not lead from {first} to {limit}")
        if delta.dtype.kind == "f":
            # TensorFlow's releases divide in different orders, so they may round differently.
            steps = (limit - first) / delta, limit / delta - first / delta
            lengths = {math.ceil(abs(count)) for count in steps}
            return lengths.pop() if len(lengths) == 1 else UNKNOWN
    (start,), (stop,), (step,) = (exactly(1, fact, "each bound") for fact in facts)
    if not isinstance(step, int) or step == 0:
        return UNKNOWN
    # TensorFlow fails if the distance is negative.
    distance = stop - start if step > 0 else start - stop
    if abs(step) == 1 or is_size(distance):
        return floor_div(distance + (abs(step) - 1), abs(step))
    return derived("range", distance, abs(step))


def _lin_space(call: Call) -> Fact:
    return Fact.of(operand(call).dtype, checked_sizes(exactly(1, call.input(2), "the count")))


_RANDOM = (
    *("RandomUniform", "RandomStandardNormal", "TruncatedNormal"),
    *("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"),
    *("StatelessRandomUniformV2", "StatelessRandomNormalV2", "StatelessTruncatedNormalV2"),
)

RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(_RANDOM, _random),
    **dict.fromkeys(("Shape", "ShapeN"), _shapes),
    "Fill": _fill,
    "LinSpace": _lin_space,
    "Multinomial": _multinomial,
    "RandomUniformInt": partial(_fill, attr="Tout"),
    "Range": _range,
    "Rank": _rank,
    "Size": _size,
}
