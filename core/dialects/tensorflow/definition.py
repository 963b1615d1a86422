"""The TensorFlow dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition

if TYPE_CHECKING:
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class TensorFlow(DialectDefinition):
    name = "tensorflow"
    title = "TensorFlow"
    conventions = Conventions(
        input_op="Placeholder",
        tensor_names=TensorNames.AFTER_NODE,
        ordered_ends=False,
        loop_ends=frozenset({"NextIteration", "RefNextIteration"}),
    )

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.tensorflow.ops import OPS

        return OPS

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.tensorflow.inference.dispatch import infer

        return infer(call)

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.tensorflow.native import TensorFlowData

        return TensorFlowData()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.tensorflow.runtime import RUNTIME

        return RUNTIME
