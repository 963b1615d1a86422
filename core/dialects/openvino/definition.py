"""The OpenVINO IR dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.definition import DialectDefinition

if TYPE_CHECKING:
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class OpenVino(DialectDefinition):
    name = "openvino"
    title = "OpenVINO IR"

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.openvino.ops import OPS

        return OPS

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.openvino.inference import infer

        return infer(call)
