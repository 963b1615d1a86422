"""ONNX's part in merging reshapes."""

from passlens.core.dialects.onnx.inference.operands import axes_of
from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.merging.respelling import respell
from passlens.core.dialects.onnx.passes.merging.targets import (
    has_certain_shape,
    nonzero_sizes,
    target_fits,
)
from passlens.core.graph import Shape
from passlens.core.passes.merging.reshaping import Reshaping
from passlens.core.rewrite import Edit, NodeView, ValueView, require


class OnnxReshaping(Reshaping):
    def check(self, first: NodeView, second: NodeView) -> None:
        require(second.graph.opset >= 5, "Reshape takes its target as an attribute before opset 5")
        require_not_fusable(first, second)

    def cancel(self, first: NodeView, second: NodeView) -> bool:
        """Whether one adds just the axes that the other removes, which holds at any rank."""
        if {first.op, second.op} != {"Squeeze", "Unsqueeze"}:
            return False
        one, other = axes_of(first.call), axes_of(second.call)
        return bool(one) and sorted(one or ()) == sorted(other or ())

    def is_certain(self, node: NodeView) -> bool:
        return has_certain_shape(node)

    def fits(self, reshape: NodeView, source: ValueView) -> bool:
        return target_fits(reshape, source)

    def respell(self, edit: Edit, first: NodeView, second: NodeView, shape: Shape) -> None:
        respell(edit, second, first.input(), shape, nonzero_sizes(first) | nonzero_sizes(second))
