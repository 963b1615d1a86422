"""Variables. A handle is given the type and shape of its variable, and never its value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from passlens.core.dialects.tensorflow.inference.shapes import indexing, sources
from passlens.core.dialects.tensorflow.inference.shapes.operands import BOOL, ShapeRule, type_attr
from passlens.core.graph import Fact, Shape
from passlens.core.inference.call import Call


def _handle(call: Call) -> Fact:
    """Only a SavedModel's, which have their stored values as inputs."""
    shape = call.node.attrs.get("shape")
    if not call.inputs or not isinstance(shape, Shape):
        return Fact()
    return Fact(type_attr(call, "dtype"), shape)


def _read(call: Call) -> Fact:
    """A handle of no known type may have a handle's own shape, which is that of a scalar."""
    handle = call.input(0)
    return Fact(
        type_attr(call, "dtype", handle.dtype), None if handle.dtype is None else handle.shape
    )


def _gather(call: Call) -> Fact | list[Fact]:
    axis = Fact.constant(np.array(call.node.attrs.get("batch_dims", 0), np.int32))
    return _like(indexing.RULES["GatherV2"], call, axis)


def _like(rule: ShapeRule, call: Call, *more: Fact) -> Fact | list[Fact]:
    found = rule(replace(call, inputs=[_read(call), *call.inputs[1:], *more]))
    return found if isinstance(found, Fact) else list(found)


RULES: Mapping[str, ShapeRule] = {
    "ReadVariableOp": _read,
    "ResourceGather": _gather,
    "ResourceGatherNd": lambda call: _like(indexing.RULES["GatherNd"], call),
    "VarHandleOp": _handle,
    "VariableShape": lambda call: _like(sources.RULES["Shape"], call),
    "VarIsInitializedOp": lambda call: Fact.of(BOOL, ()),
}
