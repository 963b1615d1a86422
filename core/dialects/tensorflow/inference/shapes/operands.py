"""Reads an op's inputs, and applies what the op demands of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from passlens.core.graph import UNKNOWN, Dim, DType, Fact, Shape
from passlens.core.graph.dims import broadcast, floor_div
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Call, InferenceError
from passlens.core.wording import counted

ShapeRule: TypeAlias = Callable[[Call], Fact | Sequence[Fact]]
Sizes: TypeAlias = tuple[Dim, ...]

MAX_COMPUTED = 1 << 14
"""Constants with more elements than this are neither read nor computed."""

BOOL: DType = np.dtype(np.bool_)
FLOAT32: DType = np.dtype(np.float32)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
STRING: DType = np.dtype(object)


def type_attr(call: Call, name: str, default: DType | None = None) -> DType | None:
    """None if the attribute names a type that numpy does not have."""
    value = call.node.attrs.get(name, default)
    return value if isinstance(value, np.dtype) else None


def operand(call: Call, port: int = 0, attr: str = "T") -> Fact:
    """An input. If its producer is an unknown op, the attribute still gives its type."""
    fact = call.input(port)
    is_typed = fact.dtype is not None or fact.container
    return fact if is_typed else replace(fact, dtype=type_attr(call, attr))


def input_shapes(call: Call) -> list[Shape | None]:
    return [call.input(port).shape for port in range(len(call.inputs))]


def elements(fact: Fact) -> Sizes | None:
    """The elements of a small integer tensor, as soon as it is known how many there are."""
    if (known := fact.elements) is not None:
        return known
    sizes = None if fact.shape is None else fact.shape.static
    if sizes is None or math.prod(sizes) > MAX_ELEMENTS:
        return None
    return (UNKNOWN,) * math.prod(sizes)


def exactly(count: int, fact: Fact, what: str) -> Sizes:
    """The elements of an input that must have `count` of them."""
    items = elements(fact)
    if items is not None and len(items) != count:
        raise InferenceError(f"{what} must have {counted(count, 'element')}, but has {len(items)}")
    return (UNKNOWN,) * count if items is None else items


def scalar(fact: Fact) -> int | None:
    items = fact.ints
    return items[0] if items and len(items) == 1 else None


def ranked(fact: Fact, rank: int, what: str = "the input") -> Sizes:
    """The shape of an input that must have this rank."""
    if fact.shape is not None and len(fact.shape) != rank:
        raise InferenceError(f"{what} must have rank {rank}, but is {fact.shape}")
    return (UNKNOWN,) * rank if fact.shape is None else fact.shape


def unknown_sizes(rank: int | None) -> Sizes | None:
    return None if rank is None else (UNKNOWN,) * rank


def checked_sizes(sizes: Sizes | None) -> Sizes | None:
    if any(isinstance(size, int) and size < 0 for size in sizes or ()):
        raise InferenceError(f"the shape {Shape(sizes or ())} has a negative size")
    return sizes


def axis_in(rank: int, axis: int) -> int:
    if not -rank <= axis < rank:
        raise InferenceError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def with_size(shape: Sizes, axis: int, *sizes: Dim) -> Sizes:
    """The shape with one axis replaced by any number of others."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def agreed_size(sizes: Iterable[Dim], what: str) -> Dim:
    """The best description of sizes that are equal, or else the op fails."""
    known = [size for size in sizes if size != UNKNOWN]
    numbers = list(dict.fromkeys(size for size in known if isinstance(size, int)))
    if len(numbers) > 1:
        raise InferenceError(f"{what} differ: {numbers[0]} and {numbers[1]}")
    return numbers[0] if numbers else next(iter(known), UNKNOWN)


def agreed_shape(shapes: Iterable[Sizes | None]) -> Sizes | None:
    known = [shape for shape in shapes if shape is not None]
    if not known:
        return None
    agreed_size(map(len, known), "the inputs' ranks")
    columns = enumerate(zip(*known, strict=True))
    return tuple(agreed_size(sizes, f"the inputs' sizes on axis {at}") for at, sizes in columns)


def broadcast_shape(shapes: Sequence[Sizes | None]) -> Sizes | None:
    known = [shape for shape in shapes if shape is not None]
    try:
        return broadcast(*known) if len(known) == len(shapes) else None
    except ValueError as error:
        raise InferenceError(str(error)) from None


def divided(size: Dim, parts: Dim) -> Dim:
    """The quotient of a division that leaves nothing over, or else the op fails."""
    if isinstance(size, int) and isinstance(parts, int) and parts and size % parts:
        raise InferenceError(f"a size of {size} does not divide by {parts}")
    return floor_div(size, parts)
