"""The values of operations that numpy computes to the bit.

Shapes go through the same functions, as arrays of Python objects that may be symbols.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import TensorProto

from passlens.core.dialects.onnx.inference.operands import cuts_of
from passlens.core.graph import UNKNOWN, Array, Dim, Fact
from passlens.core.graph.dims import exact_div, floor_div, is_size, magnitude, product
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Call

Kernel: TypeAlias = Callable[[Call, Sequence[Array], tuple[int, ...]], Any]
"""Takes the call, its inputs and the output's shape. It returns None where it is not sure."""

_PLAIN = tuple(map(np.dtype, ["int64", "int32", "float32", "float64", "bool"]))
_INDEX = tuple(map(np.dtype, ["int64", "int32"]))
_MAY_OVERFLOW = frozenset({"Add", "Cast", "Mul", "Neg", "ReduceProd", "Sub"})


def with_value(call: Call, result: Fact) -> Fact:
    """Add the value to what is known about a node's first output, if it is small."""
    op, shape = call.node.full_op, None if result.shape is None else result.shape.static
    if shape is None or result.dtype is None or math.prod(shape) > MAX_ELEMENTS:
        return result
    if op in ("Shape", "Size") and (source := call.input(0).shape) is not None:
        attrs = call.node.attrs
        listed = source[attrs.get("start", 0) : attrs.get("end")]
        return Fact.of_elements(result.dtype, shape, listed if op == "Shape" else [product(source)])
    if op not in _KERNELS:
        return result
    inputs = [fact for fact in call.inputs if fact]
    if all(fact.data is not None and fact.data.size <= MAX_ELEMENTS for fact in inputs):
        value = evaluate(call, result)
        return result if value is None else Fact.constant(value)
    if result.dtype not in (*_INDEX, bool) or not any(fact.symbolic for fact in inputs):
        return result
    arrays = [array for fact in inputs if (array := _as_objects(fact)) is not None]
    value = _run(call, arrays, shape) if len(arrays) == len(inputs) else None
    if value is None or (result.dtype == bool and op != "Equal"):
        return result
    if result.dtype == bool:
        return Fact.constant(value.astype(bool))
    elements = value.reshape(-1).tolist()
    widens = op == "Cast" and result.dtype in (np.dtype("int64"), call.input(0).dtype)
    if op in _MAY_OVERFLOW and not widens:
        elements = [_wrapped(element, 8 * result.dtype.itemsize) for element in elements]
    return Fact.of_elements(result.dtype, shape, elements)


def _wrapped(element: Dim, bits: int) -> Dim:
    """What an integer type of this width makes of a number."""
    half: int = 2 ** (bits - 1)
    if isinstance(element, int):
        return (element + half) % (2 * half) - half
    return element if magnitude(element) < half else UNKNOWN


def evaluate(call: Call, result: Fact) -> Array | None:
    """The value of a node whose inputs are all constant, or None if numpy cannot be trusted."""
    shape = None if result.shape is None else result.shape.static
    if call.node.full_op not in _KERNELS or shape is None or result.dtype is None:
        return None
    value = _run(call, [fact.data.array for fact in call.inputs if fact and fact.data], shape)
    return None if value is None else value.astype(result.dtype, copy=False)


def _run(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Array | None:
    if call.info.opsets[""] < 7:  # broadcasting was not yet numpy's
        return None
    try:
        with np.errstate(all="ignore"):
            value = _KERNELS[call.node.op](call, arrays, shape)
    except (IndexError, TypeError, ValueError):  # an index out of range, or one that is a symbol
        return None
    if value is None:
        return None
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    return array if array.shape == shape else None


def _as_objects(fact: Fact) -> Array | None:
    shape = None if fact.shape is None else fact.shape.static
    if shape is None or math.prod(shape) > MAX_ELEMENTS or fact.dtype is None:
        return None
    if fact.dtype == bool:
        return fact.const
    if fact.dtype not in _INDEX:
        return None
    return np.array(fact.elements or (UNKNOWN,) * math.prod(shape), object).reshape(shape)


def _reshaped(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    return arrays[0].reshape(shape)


def _gather(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    return np.take(arrays[0], arrays[1].astype(np.int64), call.node.attrs.get("axis", 0))


def _slice(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    data, cuts = arrays[0], cuts_of(call)
    for axis, cut in (cuts or {}).items():
        if (taken := cut.indices(data.shape[axis])) is None:
            return None
        data = np.take(data, np.array(taken, np.int64), axis)
    return None if cuts is None else data


def _constant_of_shape(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    fill = call.node.attrs.get("value")
    return np.broadcast_to(np.float32(0) if fill is None else fill.array.reshape(()), shape)


def _cast(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    data, to = arrays[0], call.node.attrs["to"]
    if call.input(0).dtype not in _PLAIN or call.input(0).dtype is None:
        return None
    if to in (TensorProto.INT32, TensorProto.INT64):
        return data if data.dtype.kind != "f" or (np.abs(data) < 2**31).all() else None
    return data if to in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.BOOL) else None


def _arithmetic(function: Callable[..., Any]) -> Kernel:
    def kernel(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
        plain = all(
            fact and fact.dtype is not None and fact.dtype in _PLAIN for fact in call.inputs
        )
        return function(*arrays) if plain else None

    return kernel


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    return None if (b == 0).any() else np.frompyfunc(_quotient, 2, 1)(a, b)


def _quotient(a: Dim, b: Dim) -> Dim:
    """Integer division, which rounds towards zero."""
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if (exact := exact_div(a, b)) is not None:
        return exact
    return floor_div(a, b) if is_size(a) and is_size(b) else UNKNOWN


def _equal(a: Array, b: Array) -> Any:
    if a.dtype != object:
        return a == b
    gaps = np.asarray(a - b, object)
    proved = (isinstance(gap, int) or is_size(gap - 1) or is_size(-gap - 1) for gap in gaps.flat)
    return gaps == 0 if all(proved) else None


def _product(call: Call, arrays: Sequence[Array], shape: tuple[int, ...]) -> Any:
    whole = math.prod(shape) == 1 and arrays[0].dtype.kind in "iO"
    if not whole:
        return None
    total = product(arrays[0].reshape(-1).tolist())
    # Runtimes wrap or clamp a product that is too large, and some round it.
    exact = not isinstance(total, int) or abs(total) < 2**31
    return np.asarray(total, object).reshape(shape) if exact else None


def _range(start: Array, limit: Array, step: Array) -> Any:
    return np.arange(start.item(), limit.item(), step.item()) if step.dtype.kind == "i" else None


_KERNELS: dict[str, Kernel] = {
    **dict.fromkeys(["Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"], _reshaped),
    "Add": _arithmetic(np.add),
    "Cast": _cast,
    "Concat": lambda call, arrays, shape: np.concatenate(arrays, call.node.attrs["axis"]),
    "ConstantOfShape": _constant_of_shape,
    "Div": _arithmetic(_divide),
    "Equal": _arithmetic(_equal),
    "Expand": lambda call, arrays, shape: np.broadcast_to(arrays[0], shape),
    "Gather": _gather,
    "Mul": _arithmetic(np.multiply),
    "Neg": _arithmetic(np.negative),
    "Not": _arithmetic(np.logical_not),
    "Range": _arithmetic(_range),
    "ReduceProd": _product,
    "Slice": _slice,
    "Sqrt": _arithmetic(np.sqrt),
    "Sub": _arithmetic(np.subtract),
    "Transpose": lambda call, arrays, shape: arrays[0].transpose(call.node.attrs.get("perm")),
    "Where": _arithmetic(np.where),
}
