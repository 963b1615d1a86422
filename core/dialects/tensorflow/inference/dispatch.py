"""Infers one node: first its types and shapes, then its values where they are cheap."""

from __future__ import annotations

import math

from passlens.core.dialects.tensorflow.inference.elements import follow_elements
from passlens.core.dialects.tensorflow.inference.shapes import SHAPE_RULES
from passlens.core.dialects.tensorflow.inference.shapes.operands import MAX_COMPUTED, operand
from passlens.core.dialects.tensorflow.kernels import KERNELS
from passlens.core.graph import Fact
from passlens.core.inference.call import Call, Inferred, misfit
from passlens.core.inference.squeeze import infer_squeeze

# The sizes of their results depend on the values, but stay close to those of the inputs.
_SIZED_BY_VALUES = frozenset({"Unique", "Where"})


def infer(call: Call) -> Inferred:
    if call.node.op == "Squeeze":
        return _squeeze(call)
    rule = SHAPE_RULES.get(call.node.op)
    if rule is None:
        return Inferred()
    result = rule(call)
    outputs = (result,) if isinstance(result, Fact) else tuple(result)
    try:
        return Inferred(_computed(call, outputs) or follow_elements(call, outputs))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        # Whether TensorFlow fails on a bad value depends on the device, so this is no error.
        why = misfit(error, call.node, call.inputs)
        return Inferred(outputs, notes=(("note", f"the value is unknown: {why}"),))


def _squeeze(call: Call) -> Inferred:
    axes = tuple(call.node.attrs.get("squeeze_dims", ()))
    return infer_squeeze(operand(call), axes, call.info.layout)


def _computed(call: Call, outputs: tuple[Fact, ...]) -> tuple[Fact, ...] | None:
    kernel = KERNELS.get(call.node.op)
    if kernel is None or all(output.data is not None for output in outputs):
        return None
    tensors = [fact.data for fact in call.inputs if fact and fact.data and _is_small(fact)]
    if len(tensors) < len(call.inputs):
        return None
    if call.node.op not in _SIZED_BY_VALUES and not all(map(_is_small, outputs)):
        return None
    return tuple(map(Fact.constant, kernel(call.node, [tensor.array for tensor in tensors])))


def _is_small(fact: Fact) -> bool:
    sizes = None if fact.shape is None else fact.shape.static
    return fact.dtype is not None and sizes is not None and math.prod(sizes) <= MAX_COMPUTED
