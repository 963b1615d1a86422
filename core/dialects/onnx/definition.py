"""The ONNX dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.definition import DialectDefinition

if TYPE_CHECKING:
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class Onnx(DialectDefinition):
    name = "onnx"
    title = "ONNX"

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.onnx.ops import OPS

        return OPS

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.onnx.inference.dispatch import infer

        return infer(call)
