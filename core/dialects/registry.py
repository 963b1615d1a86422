"""Finds a dialect's definition by its name."""

from __future__ import annotations

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.dialects.definition import DialectDefinition

_BUILT_IN = {
    "onnx": "passlens.core.dialects.onnx.definition:Onnx",
    "tensorflow": "passlens.core.dialects.tensorflow.definition:TensorFlow",
    "openvino": "passlens.core.dialects.openvino.definition:OpenVino",
}


@cache
def definition_of(dialect: str) -> DialectDefinition:
    definition: DialectDefinition = resolve_name(_BUILT_IN[dialect])()
    return definition
