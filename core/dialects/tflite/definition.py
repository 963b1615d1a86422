"""The TFLite dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.tflite.formats import TfliteFormat

if TYPE_CHECKING:
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.captions import Captions
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.functions import Functions
    from passlens.core.dialects.hints import OpHints
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.quantisation import Quantisation
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class Tflite(DialectDefinition):
    name = "tflite"
    title = "TFLite"
    formats = (TfliteFormat(),)

    def infer(self, call: Call) -> Inferred:
        from passlens.core.dialects.tflite.inference import infer

        return infer(call)

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.tflite.ops import OPS

        return OPS

    @cached_property
    def hints(self) -> OpHints:
        from passlens.core.dialects.tflite.hints import HINTS

        return HINTS

    @cached_property
    def functions(self) -> Functions:
        from passlens.core.dialects.tflite.functions import Subgraphs

        return Subgraphs()

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.tflite.native import TfliteData

        return TfliteData()

    @cached_property
    def quantisation(self) -> Quantisation:
        from passlens.core.dialects.tflite.quantisation import TfliteQuantisation

        return TfliteQuantisation()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.tflite.runtime import TfliteRuntime

        return TfliteRuntime()

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.tflite.builder import TfliteBuilder

        return TfliteBuilder()

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.tflite.catalogue import TfliteCatalogue

        return TfliteCatalogue()

    @cached_property
    def captions(self) -> Captions:
        from passlens.core.dialects.tflite.captions import TfliteCaptions

        return TfliteCaptions()
