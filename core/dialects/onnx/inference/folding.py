"""Computes a node whose inputs are all constant, or tries one out on ones."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import onnx

from passlens.core.dialects.onnx.engine.isolated import IsolatedRuntime
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import node_proto
from passlens.core.dialects.onnx.inference.values import evaluate
from passlens.core.dialects.traits import CannotComputeError
from passlens.core.errors import one_line
from passlens.core.graph import Array, Fact, dims
from passlens.core.inference.call import Call
from passlens.core.process.child import CrashError, RefusalError

_TIMEOUT_SECONDS = 60
_TRIAL_SIZES = (2, 64)
_MOST_TRIAL_ELEMENTS = 1 << 22


def compute(call: Call, results: Sequence[Fact]) -> list[Array | None]:
    """The value of each output that the node has. `results` is what was inferred about them."""
    if len(results) == 1 and (value := evaluate(call, results[0])) is not None:
        return [value]
    if call.node.op in ("Div", "Mod") and _traps(call.input(0).const, call.input(1).const):
        raise CannotComputeError("the integer division has no result")
    try:
        (row,) = _runtime(os.getpid()).run(_one_node_model(call), [{}])
    except (CrashError, RefusalError) as error:
        raise CannotComputeError(str(error)) from error
    if isinstance(row, str):
        raise CannotComputeError(f"onnxruntime cannot run it: {one_line(row, 160)}")
    values = iter(row)
    outputs = [next(values) if output.name else None for output in call.node.outputs]
    for value, result in zip(outputs, results, strict=True):
        if value is not None and (not isinstance(value, np.ndarray) or value.dtype != result.dtype):
            raise CannotComputeError(f"onnxruntime cannot hand over a result of type {result}")
    return outputs


def trial_types(call: Call) -> tuple[Fact, ...] | None:
    """The types of the outputs, if onnxruntime runs the node at some of its dynamic sizes."""
    for size in _TRIAL_SIZES:
        inputs = [fact and _ones_like(fact, size) for fact in call.inputs]
        if any(fact and fact.data is None for fact in inputs):
            continue
        try:
            (row,) = _runtime(os.getpid()).run(_one_node_model(replace(call, inputs=inputs)), [{}])
        except (CrashError, RefusalError):
            return None
        if not isinstance(row, str):
            types = (getattr(value, "dtype", None) for value in row)
            return tuple(Fact(next(types) if output.name else None) for output in call.node.outputs)
    return None


def _ones_like(fact: Fact, size: int) -> Fact:
    """A constant in place of a tensor, unless that would be too large or not a number."""
    if fact.data is not None or fact.shape is None or fact.dtype is None or fact.dtype == object:
        return fact
    shape = [dims.evaluate(dim, lambda _: size) for dim in fact.shape]
    if min(shape, default=0) < 0 or math.prod(shape) > _MOST_TRIAL_ELEMENTS:
        return fact
    return Fact.constant(np.ones(shape, fact.dtype))


@cache
def _runtime(process: int) -> IsolatedRuntime:
    """It keeps nothing between requests, so debuggers can share it. A fork needs its own."""
    return IsolatedRuntime(_TIMEOUT_SECONDS)


def _traps(dividend: Array | None, divisor: Array | None) -> bool:
    """Whether the processor would end onnxruntime's process for dividing these."""
    if dividend is None or divisor is None or divisor.dtype.kind not in "iu":
        return False
    overflows = (divisor == -1).any() and (dividend == np.iinfo(dividend.dtype).min).any()
    return bool((divisor == 0).any() or overflows)


def _one_node_model(call: Call) -> onnx.ModelProto:
    node, sink = call.node, WeightSink()
    proto = node_proto(node, call.info.opsets.get(node.domain, 1), sink)
    proto.input[:] = [f"in{at}" if fact else "" for at, fact in enumerate(call.inputs)]
    proto.output[:] = [f"out{at}" if output.name else "" for at, output in enumerate(node.outputs)]
    opset = onnx.helper.make_opsetid(node.domain, call.info.opsets[node.domain])
    ir_version = max(onnx.helper.find_min_ir_version_for([opset], ignore_unknown=True), 4)
    model = onnx.ModelProto(ir_version=ir_version, opset_import=[opset])
    model.graph.name = "constant"
    model.graph.node.append(proto)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in proto.output if name)
    for name, fact in zip(proto.input, call.inputs, strict=True):
        if fact is not None and fact.data is not None:
            sink.store(fact.data, weight := model.graph.initializer.add())
            weight.name = name
    return model
