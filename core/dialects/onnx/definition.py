"""The ONNX dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.captions import Captions
from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.onnx.formats import OnnxFormat

if TYPE_CHECKING:
    from passlens.core.dialects.adapters import Adapters
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.functions import Functions
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.own_passes import OwnPasses
    from passlens.core.dialects.quantisation import Quantisation
    from passlens.core.dialects.recorded import ItemReader
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.structure import Structure
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class Onnx(DialectDefinition):
    name = "onnx"
    title = "ONNX"
    formats = (OnnxFormat(),)
    captions = Captions({"Slice": "data starts ends axes steps"}, shown={"Transpose": "perm"})
    conventions = Conventions(
        constant_op="Initializer",
        tensor_names=TensorNames.REQUIRED,
        typed_outputs=True,
        default_domain="ai.onnx",
    )

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.onnx.ops import OPS

        return OPS

    @cached_property
    def functions(self) -> Functions:
        from passlens.core.dialects.onnx.functions import OnnxFunctions

        return OnnxFunctions()

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.onnx.inference.dispatch import infer

        return infer(call)

    def item_reader(self) -> ItemReader:
        from passlens.core.dialects.onnx.recorded import OnnxItems

        return OnnxItems()

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.onnx.native import OnnxData

        return OnnxData()

    @cached_property
    def adapters(self) -> Adapters:
        from passlens.core.dialects.onnx.adapters.tools import OnnxAdapters

        return OnnxAdapters()

    @cached_property
    def quantisation(self) -> Quantisation:
        from passlens.core.dialects.onnx.quantisation import OnnxQuantisation

        return OnnxQuantisation()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.onnx.runtime import OnnxRuntime

        return OnnxRuntime()

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.onnx.builder import OnnxBuilder

        return OnnxBuilder()

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.onnx.catalogue import OnnxCatalogue

        return OnnxCatalogue()

    @cached_property
    def passes(self) -> OwnPasses:
        from passlens.core.dialects.onnx.own_passes import PASSES

        return PASSES

    @cached_property
    def structure(self) -> Structure:
        from passlens.core.dialects.onnx.structure import OnnxStructure

        return OnnxStructure()
