"""Inference for ONNX: the libraries give types and plain shapes, and we add symbolic sizes."""

from __future__ import annotations

from dataclasses import replace

from passlens.core.dialects.onnx.inference.arity import arity_error
from passlens.core.dialects.onnx.inference.bodies import BODY_OPS
from passlens.core.dialects.onnx.inference.choices import choice_error
from passlens.core.dialects.onnx.inference.einsum import einsum, equation_error
from passlens.core.dialects.onnx.inference.fit import check_fit
from passlens.core.dialects.onnx.inference.library import library_facts
from passlens.core.dialects.onnx.inference.operands import axes_of
from passlens.core.dialects.onnx.inference.proved import proved_part
from passlens.core.dialects.onnx.inference.shapes import SHAPES
from passlens.core.dialects.onnx.inference.values import with_value
from passlens.core.graph import NOTHING_KNOWN, Fact
from passlens.core.inference.call import Call, Inferred
from passlens.core.inference.squeeze import infer_squeeze


def infer(call: Call) -> Inferred:
    # These are not raised, since they are wrong even in a branch that is never taken.
    if error := arity_error(call) or choice_error(call) or equation_error(call):
        return Inferred(error=error)
    check_fit(call)
    found = _infer(call)
    proved = proved_part(call, found.outputs)
    return found if proved is None else replace(found, proved=proved)


def _infer(call: Call) -> Inferred:
    op = call.node.full_op
    if op == "Identity":
        return Inferred((call.input(0),))
    if op == "Squeeze":
        return _squeeze(call)
    if op == "Einsum":
        return Inferred((einsum(call),))
    if op in BODY_OPS:
        return Inferred(tuple(BODY_OPS[op](call)))
    if op == "Range":
        call = replace(call, inputs=[fact and _as_scalar(fact) for fact in call.inputs])
    facts = library_facts(call)
    if facts is None:  # for an operator that nobody knows, the file's word is the hint
        return Inferred(tuple(output.stated or NOTHING_KNOWN for output in call.node.outputs))
    first = facts[0]
    if op in SHAPES and (sizes := SHAPES[op](call, first.shape)) is not None:
        facts = (Fact.of(first.dtype, sizes), *facts[1:])
        if op == "MaxPool":  # its indices have the same shape
            facts = tuple(replace(fact, shape=facts[0].shape) for fact in facts)
    return Inferred((with_value(call, facts[0]), *facts[1:]))


def _as_scalar(bound: Fact) -> Fact:
    """onnxruntime takes a list of one number for a bound, and onnx's inference does not."""
    if bound.shape != (1,) or bound.const is None:
        return bound
    return Fact.constant(bound.const.reshape(()))


def _squeeze(call: Call) -> Inferred:
    given = "axes" in call.node.attrs or call.optional_input(1) is not None
    axes = axes_of(call)
    if given and not axes:
        # For an empty list, onnx's inference drops no axis and onnxruntime drops all that it can.
        axes = None
    return infer_squeeze(call.input(0), axes, call.info.layout)
