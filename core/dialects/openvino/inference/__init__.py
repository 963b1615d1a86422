"""Inference for OpenVINO operations.

An IR file states every shape, so most operations need nothing more. Those that rewrites touch are
worked out, as are those that carry a symbolic size along, and the file fills in the rest.
"""

from __future__ import annotations

from dataclasses import replace

from passlens.core.dialects.openvino.inference.elementwise import ELEMENTWISE
from passlens.core.dialects.openvino.inference.interpolate import interpolate
from passlens.core.dialects.openvino.inference.shapes import SHAPES
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact, Shape
from passlens.core.inference.call import Call, Infer, Inferred

_BY_OP: dict[str, Infer] = {**ELEMENTWISE, **SHAPES, "Interpolate": interpolate}


def infer(call: Call) -> Inferred:
    function = _BY_OP.get(call.node.op)
    found = Inferred() if function is None else function(call)
    outputs = tuple(
        _completed(found.output(port), output.stated or NOTHING_KNOWN)
        for port, output in enumerate(call.node.outputs)
    )
    return replace(found, outputs=outputs)


def _completed(found: Fact, stated: Fact) -> Fact:
    """What is worked out wins, since the graph may have changed since the file was written."""
    shape = stated.shape if found.shape is None else found.shape
    if shape is not None and stated.shape is not None and len(shape) == len(stated.shape):
        pairs = zip(shape, stated.shape, strict=True)
        shape = Shape(written if size == UNKNOWN else size for size, written in pairs)
    return replace(found, dtype=stated.dtype if found.dtype is None else found.dtype, shape=shape)
