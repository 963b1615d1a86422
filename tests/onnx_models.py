"""Small ONNX models written as text, and onnxruntime as their judge."""

import numpy as np
import onnx
import onnx.parser

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.interface import layout_delta
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import from_proto, to_proto
from passlens.core.rewrite.outcome import Verdict


def model_from_text(text, opset=18):
    if not text.lstrip().startswith("<"):
        ir_version = 8 if opset < 19 else 10
        text = f'<ir_version: {ir_version}, opset_import: ["" : {opset}]>\n{text}'
    return onnx.parser.parse_model(text)


def debugger_from_text(text, opset=18, *, passes=None, skip=(), own=(), layout=None):
    graph = from_proto(model_from_text(text, opset))
    if layout:
        graph.apply(layout_delta(graph, layout))
    return Debugger(graph, Pipeline.build(own, passes, skip))


def refusals(debugger, pass_name):
    return [outcome.reason for outcome in debugger.outcomes(pass_name, Verdict.REFUSED)]


def random_feed(model, dims, seed=0):
    rng = np.random.default_rng(seed)
    weights = {weight.name for weight in model.graph.initializer}
    feed = {}
    for value in model.graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            shape = [
                dim.dim_value if dim.HasField("dim_value") else dims.get(dim.dim_param, 2 + seed)
                for dim in tensor.shape.dim
            ]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            if dtype.kind == "b":
                feed[value.name] = (np.arange(np.prod(shape, dtype=int)) + seed).reshape(shape) % 2
            else:
                feed[value.name] = rng.normal(0, 3, shape)
            feed[value.name] = np.asarray(feed[value.name]).astype(dtype)
    return feed


def assert_same_outputs(debugger, dims=None, feeds=None):
    """The rewritten model is valid and computes what the original did, at two sizes."""
    after = to_proto(debugger.graph, internals(debugger).facts)
    position = internals(debugger).history.position
    debugger.reset()
    before = to_proto(debugger.graph)
    debugger.jump(position)
    onnx.checker.check_model(after, full_check=True)
    assert [v.name for v in after.graph.output] == [v.name for v in before.graph.output]
    runtimes = [start_runtime(model.SerializeToString()) for model in (before, after)]
    for seed in range(2):
        feed = random_feed(before, dims or {}, seed) | (feeds or {})
        for want, got in zip(*(runtime.run(None, feed) for runtime in runtimes), strict=True):
            if want.dtype.kind == "f":
                scale = np.abs(want[np.isfinite(want)]).max(initial=0)
                rtol = 1e-2 if want.dtype == np.float16 else 1e-4
                np.testing.assert_allclose(got, want, rtol, rtol * scale / 10, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)


def assert_rewrites(pass_name, text, ops, opset=18, **options):
    """The pass fires, leaves these op counts, and keeps the outputs. Returns the debugger."""
    debugger = debugger_from_text(text, opset, passes=[pass_name])
    steps = debugger.run(pass_name)
    assert steps, refusals(debugger, pass_name) or debugger.near_misses(pass_name, 1)
    assert [step for step in steps if step.status != "applied"] == []
    assert debugger.graph.op_counts() == ops
    assert_same_outputs(debugger, **options)
    return debugger


def assert_refused(pass_name, text, because, opset=18):
    """The pass changes nothing, and one of its refusals holds this text."""
    debugger = debugger_from_text(text, opset, passes=[pass_name])
    assert debugger.run(pass_name) == []
    assert any(because in reason for reason in refusals(debugger, pass_name)), refusals(
        debugger, pass_name
    )
