"""Converts between ONNX's types and facts."""

from __future__ import annotations

from collections.abc import Callable

import onnx

from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Dim, DType, Fact
from passlens.core.graph.dims import name_of, symbol

# Exporters give these names to sizes that have nothing to do with each other.
_NO_NAME = {"", "?", "*", "-1", "none", "null", "unk", "unknown", "dynamic"}


def dtype_of(elem_type: int) -> DType | None:
    try:
        return onnx.helper.tensor_dtype_to_np_dtype(elem_type)
    except KeyError:
        return None


def elem_type_of(dtype: DType | None) -> int:
    return 0 if dtype is None else onnx.helper.np_dtype_to_tensor_dtype(dtype)


def _declared_size(name: str) -> Dim:
    return UNKNOWN if name.lower() in _NO_NAME else symbol(name)


def fact_of(type_: onnx.TypeProto, size_named: Callable[[str], Dim] = _declared_size) -> Fact:
    if not type_.HasField("tensor_type"):
        known = type_.WhichOneof("value")
        return Fact(container=type_.SerializeToString()) if known else NOTHING_KNOWN
    tensor = type_.tensor_type
    sizes = (
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else size_named(dim.dim_param)
        for dim in tensor.shape.dim
    )
    return Fact.of(dtype_of(tensor.elem_type), sizes if tensor.HasField("shape") else None)


def type_of(fact: Fact, name_size: Callable[[Dim], str | None] = name_of) -> onnx.TypeProto:
    if fact.container:
        return onnx.TypeProto.FromString(fact.container)
    if fact.dtype is None and fact.shape is None:
        return onnx.TypeProto()
    sizes = [size if isinstance(size, int) else name_size(size) for size in fact.shape or ()]
    shape = None if fact.shape is None else sizes
    return onnx.helper.make_tensor_type_proto(elem_type_of(fact.dtype), shape)
