"""TensorFlow's part in merging reshapes."""

import numpy as np

from passlens.core.graph import Shape
from passlens.core.passes.merging.reshaping import Reshaping, plain_target
from passlens.core.rewrite import Edit, NodeView, no_match


class TensorFlowReshaping(Reshaping):
    def check(self, first: NodeView, second: NodeView) -> None:
        if first.dialect != second.dialect:
            no_match(f"{first.name} is the work of a converter's rule")
        maker = first.input().producer
        maker = maker.input().producer if maker.op == "Reshape" else maker
        if maker.op == "CropAndResize":
            no_match("the reshapes of a CropAndResize are a case for crop-reshape")

    def respell(self, edit: Edit, first: NodeView, second: NodeView, shape: Shape) -> None:
        source, index_type = first.input(), np.dtype(np.int64)
        target = edit.constant(plain_target(shape), index_type)
        dtype = second.attr("T", source.dtype)
        edit.replace(second, "Reshape", source, target, T=dtype, Tshape=index_type)
