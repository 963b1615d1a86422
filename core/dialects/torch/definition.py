"""The PyTorch dialect, as one object."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.torch.formats import Pt2Format

if TYPE_CHECKING:
    from passlens.core.dialects.hints import OpHints
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.structure import Structure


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
