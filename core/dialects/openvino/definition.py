"""The OpenVINO IR dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.openvino.captions import IrCaptions
from passlens.core.dialects.openvino.formats import IrFormat

if TYPE_CHECKING:
    from passlens.core.dialects.adapters import Adapters
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.functions import Functions
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.quantisation import Quantisation
    from passlens.core.dialects.recorded import ItemReader
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class OpenVino(DialectDefinition):
    name = "openvino"
    title = "OpenVINO IR"
    formats = (IrFormat(),)
    captions = IrCaptions()
    conventions = Conventions(
        input_op="Parameter",
        output_op="Result",
        spellings={"Constant": "Const", "PRelu": "PReLU", "Relu": "ReLU", "Softmax": "SoftMax"},
    )

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.openvino.ops import OPS

        return OPS

    @cached_property
    def functions(self) -> Functions:
        from passlens.core.dialects.openvino.functions import IrBodies

        return IrBodies()

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.openvino.inference import infer

        return infer(call)

    def item_reader(self) -> ItemReader:
        from passlens.core.dialects.openvino.recorded import IrItems

        return IrItems()

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.openvino.native import OpenVinoData

        return OpenVinoData()

    @cached_property
    def quantisation(self) -> Quantisation:
        from passlens.core.dialects.openvino.quantisation import IrQuantisation

        return IrQuantisation()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.openvino.runtime import OpenVinoRuntime

        return OpenVinoRuntime()

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.openvino.builder import OpenVinoBuilder

        return OpenVinoBuilder()

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.openvino.catalogue import OpenVinoCatalogue

        return OpenVinoCatalogue()

    @cached_property
    def adapters(self) -> Adapters:
        from passlens.core.dialects.openvino.adapters.files import OpenVinoAdapters

        return OpenVinoAdapters()
