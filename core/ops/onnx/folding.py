"""Computes a node whose inputs are all constant."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx

from passlens.core.errors import PasslensError, one_line
from passlens.core.formats.onnx.weights import WeightSink
from passlens.core.formats.onnx.writer import node_proto
from passlens.core.graph import Array, Fact
from passlens.core.ops.inference import Call
from passlens.core.ops.onnx.values import evaluate


class CannotComputeError(PasslensError):
    pass


def compute(call: Call, results: Sequence[Fact]) -> list[Array | None]:
    """The value of each output that the node has. `results` is what was inferred about them."""
    if len(results) == 1 and (value := evaluate(call, results[0])) is not None:
        return [value]
    if call.node.op in ("Div", "Mod") and _traps(call.input(0).const, call.input(1).const):
        raise CannotComputeError("the integer division has no result")
    from passlens.core.ops.onnx.runtime import start_runtime

    model = _one_node_model(call)
    try:
        values = iter(start_runtime(model.SerializeToString()).run(None, {}))
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise CannotComputeError(f"onnxruntime cannot run it: {one_line(error, 160)}") from error
    outputs = [next(values) if output.name else None for output in call.node.outputs]
    for value, result in zip(outputs, results, strict=True):
        if value is not None and (not isinstance(value, np.ndarray) or value.dtype != result.dtype):
            raise CannotComputeError(f"onnxruntime cannot hand over a result of type {result}")
    return outputs


def _traps(dividend: Array | None, divisor: Array | None) -> bool:
    """Whether the processor would end this process for dividing these."""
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
