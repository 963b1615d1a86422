"""Follows shapes that a graph computes, element by element, when only some are numbers.

The kernels do the work, on arrays that hold sizes in place of numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from passlens.core.dialects.tensorflow.inference.shapes.operands import INT32, INT64, elements
from passlens.core.dialects.tensorflow.kernels import KERNELS
from passlens.core.graph import UNKNOWN, Array, Dim, Fact
from passlens.core.graph.dims import exact_div, floor_div, is_size
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Call

_ALL, _FIRST, _SECOND = slice(None), slice(0, 1), slice(1, 2)

# The inputs that may hold symbols. The others say where elements go, so they must be constant.
_DATA_PORTS: Mapping[str, slice] = {
    **dict.fromkeys(("Pack", "Unpack", "Add", "AddV2", "AddN", "Sub", "Mul", "Neg"), _ALL),
    **dict.fromkeys(("StridedSlice", "Slice", "Gather", "GatherV2", "GatherNd", "SplitV"), _FIRST),
    **dict.fromkeys(("ExpandDims", "Reshape", "Transpose", "ReverseV2", "Tile"), _FIRST),
    **dict.fromkeys(("BroadcastTo", "Prod", "Sum"), _FIRST),
    **dict.fromkeys(("Split", "Fill"), _SECOND),
    **dict.fromkeys(("Concat", "Select", "SelectV2"), slice(1, None)),
    "ConcatV2": slice(0, -1),
}


def _quotient(left: Dim, right: Dim) -> Dim:
    """Rounding down and rounding to zero agree if nothing is negative, or nothing is left over."""
    if is_size(left) and is_size(right):
        return floor_div(left, right)
    exact = exact_div(left, right)
    return UNKNOWN if exact is None else exact


def _remainder(left: Dim, right: Dim) -> Dim:
    return left - _quotient(left, right) * right


def _extreme(left: Dim, right: Dim, *, largest: bool) -> Dim:
    if is_size(left - right):
        return left if largest else right
    if is_size(right - left):
        return right if largest else left
    return UNKNOWN


_ARITHMETIC: Mapping[str, Callable[[Dim, Dim], Dim]] = {
    **dict.fromkeys(("FloorDiv", "Div", "TruncateDiv"), _quotient),
    **dict.fromkeys(("FloorMod", "Mod", "TruncateMod"), _remainder),
    "Maximum": partial(_extreme, largest=True),
    "Minimum": partial(_extreme, largest=False),
}


def follow_elements(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...]:
    """The outputs, with their elements added if they are known."""
    if not all(map(_may_be_a_shape, outputs)) or (results := _run(call)) is None:
        return outputs
    return tuple(map(_with_elements, outputs, results))


def _run(call: Call) -> list[Array] | None:
    op = call.node.op
    if op != "Cast" and op not in _ARITHMETIC and op not in _DATA_PORTS:
        return None
    ports = range(len(call.inputs))
    data_ports = ports[_DATA_PORTS.get(op, _ALL)]
    arrays = []
    for port in ports:
        fact = call.input(port)
        if port in data_ports and _may_be_a_shape(fact):
            arrays.append(np.array(elements(fact), object).reshape(_sizes(fact)))
        elif port not in data_ports and fact.data and fact.data.size <= MAX_ELEMENTS:
            arrays.append(fact.data.array)
        else:
            return None
    if op == "Cast":
        narrows = call.input(0).dtype == INT64 and call.node.attrs["DstT"] == INT32
        return [_each(_narrowed, *arrays) if narrows else arrays[0]]
    if op in _ARITHMETIC:
        return [_each(_ARITHMETIC[op], *arrays)]
    return list(KERNELS[op](call.node, arrays))


def _narrowed(item: Dim) -> Dim:
    fits = -(2**31) <= item < 2**31 if isinstance(item, int) else is_size(item)
    return item if fits else UNKNOWN


def _each(function: Callable[..., Dim], *arrays: Array) -> Array:
    return np.array(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def _with_elements(output: Fact, result: Array) -> Fact:
    items = result.reshape(-1).tolist()
    if output.dtype is None or (items and all(item == UNKNOWN for item in items)):
        return output
    return Fact.of_elements(output.dtype, result.shape, items)


def _may_be_a_shape(fact: Fact) -> bool:
    if fact.dtype not in (INT32, INT64) or fact.shape is None or fact.shape.static is None:
        return False
    return math.prod(fact.shape.static) <= MAX_ELEMENTS


def _sizes(fact: Fact) -> tuple[int, ...]:
    return (fact.shape and fact.shape.static) or ()
