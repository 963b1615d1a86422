"""Ops that hand tensors on: identities, and TensorFlow 1's branches and loops."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    INT32,
    ShapeRule,
    Sizes,
    agreed_shape,
    input_shapes,
    operand,
)
from passlens.core.graph import UNKNOWN, Fact, Shape
from passlens.core.inference.call import Call


def _identity_n(call: Call) -> list[Fact]:
    return [call.input(port) for port in range(len(call.inputs))]


def _without_value(call: Call) -> Fact:
    """A constant in this tensor's place would exist outside its branch or loop."""
    x = operand(call)
    return Fact(x.dtype, x.shape)


def _merge(call: Call) -> list[Fact]:
    """Any one input may arrive, so only what holds for all of them is known."""
    shapes = [shape for shape in input_shapes(call) if shape is not None]
    common = None
    if len(shapes) == len(call.inputs) and len(set(map(len, shapes))) == 1:
        columns = zip(*shapes, strict=True)
        common = [sizes[0] if len(set(sizes)) == 1 else UNKNOWN for sizes in columns]
    return [Fact.of(operand(call).dtype, common), Fact.of(INT32, ())]


def _stated_shape(call: Call) -> Sizes | None:
    shape = call.node.attrs.get("shape")
    if not isinstance(shape, Shape):
        return None
    return tuple(size if isinstance(size, int) and size >= 0 else UNKNOWN for size in shape)


def _placeholder_with_default(call: Call) -> Fact:
    """It may be fed, so the default says nothing about its shape or value."""
    return Fact.of(operand(call, attr="dtype").dtype, _stated_shape(call))


def _ensure_shape(call: Call) -> Fact:
    x = operand(call)
    shape = agreed_shape([x.shape, _stated_shape(call)])
    return x if shape == x.shape else Fact.of(x.dtype, shape)


def _function_results(call: Call, attr: str) -> list[Fact]:
    types = call.node.attrs.get(attr, ())
    return [Fact(dtype if isinstance(dtype, np.dtype) else None) for dtype in types]


_IDENTITIES = ("Identity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy")
_GATES = ("Enter", "RefEnter", "Exit", "RefExit", "LoopCond", "RefIdentity")

RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(_IDENTITIES, operand),
    **dict.fromkeys((*_GATES, "CheckNumerics", "CheckNumericsV2", "Print"), _without_value),
    **dict.fromkeys(("Switch", "RefSwitch"), lambda call: [_without_value(call)] * 2),
    **dict.fromkeys(("Merge", "RefMerge"), _merge),
    **dict.fromkeys(("While", "StatelessWhile"), partial(_function_results, attr="T")),
    "EnsureShape": _ensure_shape,
    "IdentityN": _identity_n,
    "PlaceholderWithDefault": _placeholder_with_default,
}
