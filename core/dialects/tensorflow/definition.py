"""The TensorFlow dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.definition import DialectDefinition

if TYPE_CHECKING:
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class TensorFlow(DialectDefinition):
    name = "tensorflow"
    title = "TensorFlow"

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.tensorflow.ops import OPS

        return OPS

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.tensorflow.inference.dispatch import infer

        return infer(call)
