"""Which ops can be inserted, and with what.

TensorFlow and OpenVINO keep their specifications in libraries that need not be installed. So the
common ops are listed here, and any other is taken to be like the model's own nodes of that op.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from passlens.core.editing.literals import parse_value
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import Dialect, Graph, Kind, Node

_TYPE = np.dtype(np.float32)
_NUMBER = r"\s*-?(inf|(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)\s*"
_NUMBERS = re.compile(f"{_NUMBER}(,{_NUMBER})*")


def _each(ops: str, inputs: int, version: str = "", **attrs: Any) -> dict[str, Signature]:
    """In IR every attribute must be written, so there the samples are also the defaults."""
    arity, defaults = range(inputs, inputs + 1), attrs if version else {}
    return dict.fromkeys(ops.split(), Signature(arity, attrs, defaults=defaults, version=version))


_TF_ARITHMETIC = _each(
    "Add AddV2 FloorDiv FloorMod Maximum Minimum Mul Pow RealDiv SquaredDifference Sub", 2
)
_IR_ARITHMETIC = _each(
    "Add Divide Maximum Minimum Multiply Power SquaredDifference Subtract",
    2,
    "opset1",
    auto_broadcast="numpy",
)
SAME_TYPES = frozenset({*_TF_ARITHMETIC, *_IR_ARITHMETIC, "BiasAdd", "ClipByValue", "MatMul"})
"""Ops whose inputs all have one type. The constants of the others are axes and sizes."""

_LISTED: Mapping[Dialect, Mapping[str, Signature]] = {
    Dialect.ONNX: {},
    Dialect.TENSORFLOW: {
        **_each("Abs Ceil Cos Elu Erf Exp Floor Identity Log LogSoftmax Neg Reciprocal Relu", 1),
        **_each("Relu6 Round Rsqrt Selu Sigmoid Sign Sin Softmax Softplus Sqrt Square Tanh", 1),
        **_TF_ARITHMETIC,
        **_each("ExpandDims Pad Reshape Tile Transpose", 2),
        **_each("Max Mean Min Prod Sum", 2, keep_dims=False),
        **_each("ClipByValue Slice", 3),
        **_each("BiasAdd", 2, data_format="NHWC"),
        **_each("MatMul", 2, transpose_a=False, transpose_b=False),
        **_each("LeakyRelu", 1, alpha=0.2),
        **_each("Squeeze", 1, squeeze_dims=(0,)),
        "Cast": Signature(range(1, 2), {"DstT": _TYPE, "Truncate": False}, ("DstT",)),
    },
    Dialect.OPENVINO: {
        **_each("Abs Ceiling Cos Erf Exp Floor Log Negative Relu Sigmoid Sign Sin", 1, "opset1"),
        **_each("Sqrt Tanh", 1, "opset1"),
        **_each("HSwish Mish SoftPlus Swish", 1, "opset4"),
        **_IR_ARITHMETIC,
        **_each("Squeeze Transpose Unsqueeze", 2, "opset1"),
        **_each("ReduceMax ReduceMean ReduceMin ReduceSum", 2, "opset1", keep_dims=False),
        **_each("Reshape", 2, "opset1", special_zero=True),
        **_each("Softmax", 1, "opset8", axis=-1),
        **_each("Elu", 1, "opset1", alpha=1.0),
        "Clamp": Signature(range(1, 2), {"min": 0.0, "max": 0.0}, ("min", "max"), version="opset1"),
        "Convert": Signature(
            range(1, 2), {"destination_type": ""}, ("destination_type",), version="opset1"
        ),
    },
}


def signature_of(graph: Graph, op: str, dialect: Dialect, like: Node | None = None) -> Signature:
    """`like` is the node that is being changed, if it is not a new one."""
    if dialect is Dialect.ONNX:
        from passlens.core.dialects.onnx import signatures as onnx_ops

        if specified := onnx_ops.signature(graph, op):
            return specified
    listed = _LISTED[dialect].get(op)
    peers = [n for n in graph.in_order(graph.with_op(op)) if n.kind is Kind.OP]
    peers = [like] if like else [n for n in peers if n.dialect is dialect]
    if listed and like is None:
        return listed
    if not peers and dialect is Dialect.ONNX:
        raise onnx_ops.unknown_op(graph, op)
    if not peers:
        raise unknown_name("op", op, [*_LISTED[dialect], *graph.op_counts()])
    model, counts = peers[0], [len(graph.inputs(peer.id)) for peer in peers]
    attrs = {name: _sample(dialect, value) for name, value in model.attrs.items()}
    # Only a listed attribute is known to have a default.
    required = tuple(name for name in attrs if name[:1] != "_" and dialect is not Dialect.ONNX)
    if listed:
        attrs |= listed.attrs
        required = tuple(n for n in required if n not in listed.attrs or listed.version)
    found = Signature(range(min(counts), max(counts) + 1), attrs, required, version=model.version)
    defaults = {name: value for name, value in model.attrs.items() if name[:1] != "_"}
    gaps = tuple(at for at, value in enumerate(graph.inputs(model.id)) if value is None)
    return replace(found, defaults=defaults, outputs=len(model.outputs), optional_inputs=gaps)


def attribute_value(signature: Signature, dialect: Dialect, op: str, name: str, value: Any) -> Any:
    """An attribute in the form in which the dialect's files give it."""
    if dialect is Dialect.ONNX:
        from passlens.core.dialects.onnx.signatures import type_number

        value = type_number(name, value)
    if dialect is not Dialect.OPENVINO:
        return signature.attribute(op, name, value)
    from passlens.core.dialects.openvino.files.spelling import DTYPES, spell_attribute

    spelled = spell_attribute(signature.attribute(op, name, value))
    if name == "destination_type" and spelled not in DTYPES:
        raise EditError(f'{name} takes a type such as f16 or i32, not "{spelled}"')
    return spelled


def _sample(dialect: Dialect, value: Any) -> Any:
    """IR gives every attribute as text, which shows its type."""
    if dialect is not Dialect.OPENVINO or not isinstance(value, str):
        return value
    if value in ("true", "false"):
        return True
    if not _NUMBERS.fullmatch(value):
        return value
    sample = parse_value(value)
    return sample if isinstance(sample, tuple) else (sample,)
