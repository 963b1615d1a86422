"""IR's part in merging reshapes."""

import numpy as np

from passlens.core.graph import Shape
from passlens.core.passes.merging.reshaping import Reshaping, plain_target
from passlens.core.rewrite import Edit, NodeView, ValueView, no_match


class IrReshaping(Reshaping):
    def check(self, first: NodeView, second: NodeView) -> None:
        if second.graph.format != second.dialect:
            no_match(f"{second.name} is the work of a converter's rule")

    def is_certain(self, node: NodeView) -> bool:
        return not _copies_sizes(node) or node.input(1).ints is not None

    def fits(self, reshape: NodeView, source: ValueView) -> bool:
        target = reshape.input(1).ints
        return not _copies_sizes(reshape) or (target is not None and 0 not in target)

    def respell(self, edit: Edit, first: NodeView, second: NodeView, shape: Shape) -> None:
        target = edit.constant(plain_target(shape), np.int64)
        edit.replace(second, "Reshape", first.input(), target, opset="opset1", special_zero="false")


def _copies_sizes(node: NodeView) -> bool:
    return node.op == "Reshape" and str(node.attr("special_zero")).lower() not in ("false", "0")
