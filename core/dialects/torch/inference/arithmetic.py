"""Elementwise ops, conversions, reductions, and arithmetic on sizes."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from passlens.core.dialects.torch.behaviour import (
    ARITHMETIC,
    COMPARISONS,
    DROPOUTS,
    REAL,
    REDUCTIONS,
    UNARY,
)
from passlens.core.dialects.torch.inference.arguments import (
    Arguments,
    NotKnownError,
    Rule,
    axis_in,
    dtype_named,
    size_of,
)
from passlens.core.graph import DType, Fact, Shape
from passlens.core.graph.dims import broadcast, floor_div, is_positive, is_size
from passlens.core.inference.call import InferenceError

INT64, BOOL, FLOAT = np.dtype(np.int64), np.dtype(bool), np.dtype(np.float32)
_ON_SIZES = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_METHODS = {"float": "float32", "double": "float64", "half": "float16", "long": "int64"}


def _category(dtype: DType) -> int:
    """Bools, integers, floats and complex numbers, in the order in which they give way."""
    return {"b": 0, "u": 1, "i": 1, "c": 3}.get(dtype.kind, 2)


def promoted(operands: Iterable[Any]) -> DType | None:
    """A number, or a tensor of no dimensions, counts only if it is of a higher category."""
    sized: set[DType] = set()
    others: list[DType] = []
    for each in operands:
        if not isinstance(each, Fact):
            if type(each) not in (bool, int, float):
                return None
            others.append({bool: BOOL, int: INT64, float: FLOAT}[type(each)])
        elif each.dtype is None or each.rank is None:
            return None
        elif each.rank:
            sized.add(each.dtype)
        else:
            others.append(each.dtype)
    if not sized:
        return others[0] if len(set(others)) == 1 else None
    top = max(map(_category, sized))
    leading = {each for each in sized if _category(each) == top}
    if any(_category(each) > top for each in others):
        return FLOAT if top < 2 and {e for e in others if _category(e) > 1} == {FLOAT} else None
    if len(leading) == 1:
        return leading.pop()
    return np.result_type(*leading) if all(each.kind in "if" for each in leading) else None


def broadcast_of(operands: Iterable[Any]) -> Shape | None:
    shapes = [each.shape for each in operands if isinstance(each, Fact)]
    known = [shape for shape in shapes if shape is not None]
    try:
        return broadcast(*known) if len(known) == len(shapes) else None
    except ValueError as error:
        raise InferenceError(str(error)) from None


def _real(dtype: DType | None) -> DType | None:
    return FLOAT if dtype is not None and _category(dtype) < 2 else dtype


def same(call: Arguments) -> Fact:
    x = call.tensor()
    return Fact(x.dtype, x.shape)


def _unary(call: Arguments) -> Fact:
    x = call.tensor()
    is_plain = x.dtype is not None and x.dtype.kind != "c" and "out" not in call.node.attrs
    dtype = _real(x.dtype) if call.node.op in REAL else x.dtype
    return Fact(dtype if is_plain else None, x.shape)


def _binary(call: Arguments) -> Fact:
    op = call.node.op
    operands = call.get(0, "self", "input"), call.get(1, "other", "exponent")
    if not all(isinstance(each, Fact | int | float) for each in operands):
        raise NotKnownError
    shape = broadcast_of(operands)
    if op in COMPARISONS:
        return Fact(BOOL, shape)
    dtype = promoted(operands)
    if call.node.domain == "operator" and shape == ():
        return _on_sizes(op, operands) if dtype == INT64 else Fact.of(None, ())
    if op in ("div", "truediv", "true_divide") and call.get(2, "rounding_mode") is None:
        dtype = _real(dtype)
    return Fact(
        None if "out" in call.node.attrs or (op == "pow" and dtype == BOOL) else dtype, shape
    )


def _on_sizes(op: str, operands: Iterable[Any]) -> Fact:
    a, b = map(size_of, operands)
    if op in _ON_SIZES:
        result = _ON_SIZES[op](a, b)
    elif op == "floordiv" and is_size(a) and is_positive(b):
        result = floor_div(a, b)
    else:
        return Fact.of(INT64 if op in ("floordiv", "mod") else None, ())
    fits = not isinstance(result, int) or abs(result) < 2**63
    return Fact.of_elements(INT64, (), [result]) if fits else Fact.of(None, ())


def _where(call: Arguments) -> Fact:
    choices = call.get(1, "self", "input"), call.get(2, "other")
    if call.node.domain == "Tensor" or None in choices:
        raise NotKnownError
    return Fact(promoted(choices), broadcast_of([call.tensor(0, "condition"), *choices]))


def _clamp(call: Arguments) -> Fact:
    bounds = (call.get(1, "min"), call.get(2, "max"))
    operands = [call.tensor(), *(each for each in bounds if each is not None)]
    return Fact(promoted(operands), broadcast_of(operands))


def _converted(call: Arguments) -> Fact:
    x, op = call.tensor(), call.node.op
    if op in _METHODS:
        return Fact(np.dtype(_METHODS[op]), x.shape)
    if op.endswith("softmax"):
        given = call.get(3 if call.node.domain.endswith("functional") else 2, "dtype")
        return Fact(x.dtype if given is None else dtype_named(given), x.shape)
    for given in (call.get(1, "dtype", "other"), call.get(2, "dtype")):
        if isinstance(given, Fact):
            return Fact(given.dtype, x.shape)
        if isinstance(given, dict) and "torch" in given:
            return Fact(dtype_named(given), x.shape)
    return Fact(x.dtype, x.shape)


def _reduction(call: Arguments) -> Fact:
    shape, dtype, given = call.shape(), call.tensor().dtype, call.get(1, "dim")
    if "axis" in call.node.attrs or "keepdims" in call.node.attrs:
        raise NotKnownError
    listed = given if isinstance(given, list) else [] if given is None else [given]
    axes = {axis_in(shape, size_of(axis)) for axis in listed} or set(range(len(shape)))
    if (asked := call.get(3, "dtype")) is not None:
        dtype = dtype_named(asked)
    elif call.node.op == "sum" and dtype is not None and _category(dtype) < 2:
        dtype = INT64
    if call.get(2, "keepdim"):
        return Fact.of(dtype, (1 if at in axes else size for at, size in enumerate(shape)))
    return Fact.of(dtype, (size for at, size in enumerate(shape) if at not in axes))


RULES: dict[str, Rule] = {
    " ".join(UNARY | REAL): _unary,
    " ".join(ARITHMETIC | COMPARISONS): _binary,
    " ".join(REDUCTIONS): _reduction,
    " ".join(DROPOUTS): same,
    "clone alias detach contiguous flip tril triu iadd isub imul itruediv": same,
    "masked_fill": lambda call: Fact(
        call.tensor().dtype, broadcast_of([call.tensor(), call.tensor(1, "mask")])
    ),
    "where": _where,
    "clamp clamp_min clamp_max": _clamp,
    "to _to_copy type_as float double half long softmax log_softmax": _converted,
}
