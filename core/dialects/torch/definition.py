"""The PyTorch dialect, as one object."""

from __future__ import annotations

from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition


class Torch(DialectDefinition):
    name = "torch"
    title = "PyTorch"
    formats = ()
    conventions = Conventions(
        input_op="placeholder",
        output_op="output",
        constant_op="get_attr",
        tensor_names=TensorNames.REQUIRED,
    )
