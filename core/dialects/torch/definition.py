"""The PyTorch dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.torch.formats import Pt2Format

if TYPE_CHECKING:
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.captions import Captions
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.control_flow import ControlFlow
    from passlens.core.dialects.hints import OpHints
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.recorded import ItemReader
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.structure import Structure
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class Torch(DialectDefinition):
    name = "torch"
    title = "PyTorch"
    formats = (Pt2Format(),)
    conventions = Conventions(
        input_op="placeholder",
        output_op="output",
        constant_op="get_attr",
        tensor_names=TensorNames.REQUIRED,
    )

    def item_reader(self) -> ItemReader:
        from passlens.core.dialects.torch.recorded import FxItems

        return FxItems()

    @cached_property
    def structure(self) -> Structure:
        from passlens.core.dialects.torch.structure import TorchStructure

        return TorchStructure()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.torch.runtime import TorchRuntime

        return TorchRuntime()

    @cached_property
    def hints(self) -> OpHints:
        from passlens.core.dialects.torch.hints import HINTS

        return HINTS

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.torch.native import TorchData

        return TorchData()

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.torch.ops import OPS

        return OPS

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.torch.builder import TorchBuilder

        return TorchBuilder()

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.torch.catalogue import TorchCatalogue

        return TorchCatalogue()

    @cached_property
    def captions(self) -> Captions:
        from passlens.core.dialects.torch.captions import TorchCaptions

        return TorchCaptions()

    @cached_property
    def control_flow(self) -> type[ControlFlow]:
        from passlens.core.dialects.torch.control_flow import TorchControl

        return TorchControl

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.torch.inference import infer

        return infer(call)
