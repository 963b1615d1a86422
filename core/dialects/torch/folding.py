"""Computes the few ops on constants for which numpy gives what torch would."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from passlens.core.dialects.torch.arguments import slots
from passlens.core.dialects.torch.behaviour import SPELLINGS
from passlens.core.dialects.traits import CannotComputeError
from passlens.core.graph import Array, Fact
from passlens.core.rewrite import NodeView

_EXACT: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "abs": np.abs,
}
_OF_FLOATS: dict[str, Callable[..., Any]] = {
    "div": np.divide,
    "truediv": np.divide,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": np.reciprocal,
    "exp": np.exp,
    "log": np.log,
}
_OPERANDS = (("self", "other"), ("input", "other"), ("arg0", "arg1"), ("arg0", "other"))


def compute(node: NodeView) -> Array:
    record, dtype = node.record, node.output.dtype
    if dtype is None or dtype not in (np.float32, np.float64, np.int32, np.int64):
        raise CannotComputeError(f"there is no built-in kernel for a {node.op} of this type")
    function = (_EXACT | _OF_FLOATS if dtype.kind == "f" else _EXACT).get(record.op)
    given = tuple(record.attrs)
    is_plain = any(given == each[: len(given)] for each in _OPERANDS)
    if function is None or record.domain not in SPELLINGS or not is_plain:
        raise CannotComputeError(f"there is no built-in kernel for this {node.op}")
    if len(given) != getattr(function, "nin", 1):
        raise CannotComputeError(f"{node.op} does not take {len(given)} operands")
    operands = []
    for value in record.attrs.values():
        found = slots(value)
        operand: Any = node.input(found[0].port).const if found else value
        is_number = type(operand) in (int, float) and abs(operand) < 2**24
        if not (is_number or (isinstance(operand, np.ndarray) and operand.dtype == dtype)):
            raise CannotComputeError("it mixes types, which torch promotes in its own way")
        operands.append(np.asarray(operand, dtype))
    with np.errstate(all="ignore"):
        result = np.asarray(function(*operands), dtype)
    if node.output.fact.contradicts(Fact.of(dtype, result.shape)):
        raise CannotComputeError(f"its result would not be the {node.output.fact} expected")
    return result
