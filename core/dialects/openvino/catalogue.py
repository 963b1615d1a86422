"""IR's common ops. Their specification is in a library that need not be installed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from passlens.core.dialects.catalogue import Catalogue, each_of
from passlens.core.dialects.openvino.files.spelling import DTYPES, element_type, spell_attribute
from passlens.core.dialects.registry import definition_of
from passlens.core.editing.literals import parse_value
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError
from passlens.core.graph import (
    UNKNOWN,
    Dialect,
    Fact,
    Graph,
    Node,
    Shape,
)

_NUMBER = r"\s*-?(inf|(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)\s*"
_NUMBERS = re.compile(f"{_NUMBER}(,{_NUMBER})*")
_ARITHMETIC = each_of(
    "Add Divide Maximum Minimum Multiply Power SquaredDifference Subtract",
    2,
    "opset1",
    auto_broadcast="numpy",
)
_LISTED = {
    **each_of("Abs Ceiling Cos Erf Exp Floor Log Negative Sigmoid Sign Sin", 1, "opset1"),
    **each_of("ReLU Relu", 1, "opset1"),
    **each_of("Sqrt Tanh", 1, "opset1"),
    **each_of("HSwish Mish SoftPlus Swish", 1, "opset4"),
    **_ARITHMETIC,
    **each_of("Squeeze Transpose Unsqueeze", 2, "opset1"),
    **each_of("ReduceMax ReduceMean ReduceMin ReduceSum", 2, "opset1", keep_dims=False),
    **each_of("Reshape", 2, "opset1", special_zero=True),
    **each_of("SoftMax Softmax", 1, "opset8", axis=-1),
    **each_of("PReLU PRelu", 2, "opset1"),
    **each_of("MatMul", 2, "opset1", transpose_a=False, transpose_b=False),
    **each_of("Elu", 1, "opset1", alpha=1.0),
    "Clamp": Signature(range(1, 2), {"min": 0.0, "max": 0.0}, ("min", "max"), version="opset1"),
    "Convert": Signature(
        range(1, 2), {"destination_type": ""}, ("destination_type",), version="opset1"
    ),
}


class OpenVinoCatalogue(Catalogue):
    count_attr = "num_splits"
    symmetric = frozenset(("Maximum", "Minimum", "SquaredDifference"))
    defaults = MappingProxyType({"auto_broadcast": "numpy", "keep_dims": False})

    def __init__(self) -> None:
        super().__init__(_LISTED, [*_ARITHMETIC, "FloorMod", "MatMul", "PReLU", "PRelu"])

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        conventions = definition_of(Dialect.OPENVINO).conventions
        listed = (each for each in (op, *conventions.synonyms(op)) if each in self.listed)
        return super().signature(graph, next(listed, conventions.spelled(op)), like)

    def sample(self, value: Any) -> Any:
        """IR gives every attribute as text, which shows its type."""
        if not isinstance(value, str):
            return value
        if value in ("true", "false"):
            return True
        if not _NUMBERS.fullmatch(value):
            return value
        sample = parse_value(value)
        return sample if isinstance(sample, tuple) else (sample,)

    def plain(self, name: str, value: Any) -> Any:
        if not isinstance(value, str):
            return super().plain(name, value)
        if name.endswith("_type") and value in DTYPES:
            return DTYPES[value]
        return (
            parse_value(value) if value in ("true", "false") or _NUMBERS.fullmatch(value) else value
        )

    def given_attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        value = element_type(np.dtype(value)) if isinstance(value, np.dtype | type) else value
        return super().given_attribute(signature, op, name, value)

    def attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        spelled = spell_attribute(signature.attribute(op, name, value))
        if name == "destination_type" and spelled not in DTYPES:
            raise EditError(f'{name} takes a type such as f16 or i32, not "{spelled}"')
        return spelled

    def stated(self, attrs: Mapping[str, Any], otherwise: Fact) -> Fact | None:
        converted = DTYPES.get(attrs.get("destination_type", ""))
        return otherwise if converted is None else replace(otherwise, dtype=converted)

    def restated(self, node: Node, stated: Fact, retyped: bool) -> Fact:
        """IR has no way to say that a rank is unknown."""
        shape = stated.shape and Shape([UNKNOWN] * len(stated.shape))
        return Fact(None if retyped and node.op != "Convert" else stated.dtype, shape)
