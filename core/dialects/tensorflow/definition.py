"""The TensorFlow dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.captions import Captions
from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.tensorflow.formats import GraphDefFormat, SavedModelFormat

if TYPE_CHECKING:
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.control_flow import ControlFlow
    from passlens.core.dialects.functions import Functions
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.own_passes import OwnPasses
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class TensorFlow(DialectDefinition):
    name = "tensorflow"
    title = "TensorFlow"
    formats = (SavedModelFormat(), GraphDefFormat())
    captions = Captions({"Slice": "data begin size"})
    conventions = Conventions(
        input_op="Placeholder",
        tensor_names=TensorNames.AFTER_NODE,
        ordered_ends=False,
        states_outputs=False,
        loop_ends=frozenset({"NextIteration", "RefNextIteration"}),
    )

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.tensorflow.ops import OPS

        return OPS

    @cached_property
    def passes(self) -> OwnPasses:
        from passlens.core.dialects.own_passes import OwnPasses
        from passlens.core.dialects.tensorflow.adapters.grappler import grappler_passes
        from passlens.core.dialects.tensorflow.passes.order import ORDER

        return OwnPasses(ORDER, tools={"grappler": grappler_passes})

    @cached_property
    def functions(self) -> Functions:
        from passlens.core.dialects.tensorflow.functions import TensorFlowFunctions

        return TensorFlowFunctions()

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

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.tensorflow.builder import TensorFlowBuilder

        return TensorFlowBuilder()

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.tensorflow.catalogue import TensorFlowCatalogue

        return TensorFlowCatalogue()

    @cached_property
    def control_flow(self) -> type[ControlFlow]:
        from passlens.core.dialects.tensorflow.control_flow import TensorFlowControl

        return TensorFlowControl
