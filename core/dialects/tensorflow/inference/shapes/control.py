"""Ops that hand tensors on: identities, and TensorFlow 1's branches and loops."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    INT32,
    ShapeRule,
    Sizes,
    agreed_shape,
    operand,
)
from passlens.core.graph import UNKNOWN, Fact, Shape
from passlens.core.inference.call import Call
from passlens.core.inference.functions import either


def _identity_n(call: Call) -> list[Fact]:
    return [call.input(port) for port in range(len(call.inputs))]


def _without_value(call: Call, port: int = 0) -> Fact:
    """A constant in this tensor's place would exist outside its branch or loop."""
    x = operand(call, port)
    return Fact(x.dtype, x.shape, container=x.container)


def _merge(call: Call) -> list[Fact]:
    """Any one input may arrive, so only what holds for all of them is known."""
    arrivals = (_without_value(call, port) for port in range(len(call.inputs)))
    common = reduce(partial(either, call.node.dialect), arrivals)
    return [replace(common, dtype=operand(call).dtype), Fact.of(INT32, ())]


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


_IDENTITIES = ("Identity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy")
_GATES = ("Enter", "RefEnter", "Exit", "RefExit", "LoopCond", "RefIdentity")
_LOOP_ENDS = ("NextIteration", "RefNextIteration")

RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(_IDENTITIES, operand),
    **dict.fromkeys(
        (*_GATES, *_LOOP_ENDS, "CheckNumerics", "CheckNumericsV2", "Print"), _without_value
    ),
    **dict.fromkeys(("Switch", "RefSwitch"), lambda call: [_without_value(call)] * 2),
    **dict.fromkeys(("Merge", "RefMerge"), _merge),
    "EnsureShape": _ensure_shape,
    "IdentityN": _identity_n,
    "PlaceholderWithDefault": _placeholder_with_default,
}
