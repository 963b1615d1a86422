"""IR's convolutions and matrix products as layers."""

import math

from passlens.core.graph import Array
from passlens.core.passes.fusion.arithmetic import channel_shape
from passlens.core.passes.fusion.checks import float_type
from passlens.core.passes.fusion.layer import Fusion, Layer, UnbiasedLayer, weight_shape
from passlens.core.rewrite import Edit, NodeView, known, require


class _IrLayer(UnbiasedLayer):
    def add_bias(self, edit: Edit, bias: Array) -> NodeView:
        shape = channel_shape(self.outputs, self.channel_axis, self.rank)
        constant = edit.constant(bias.reshape(shape), name=f"{self.node.name}/bias")
        return edit.add("Add", self.node, constant, opset="opset1", auto_broadcast="numpy")

    @property
    def input_channel_axis(self) -> int:
        return self.channel_axis - (_is_set(self.node, "transpose_a") and self.rank > 1)


class IrFusion(Fusion):
    def layer(self, node: NodeView) -> Layer:
        weights = node.input(1)
        dtype, shape = float_type(weights), weight_shape(node)
        if node.op == "MatMul":
            require(len(shape) == 2, f'"{weights.name}" is not a matrix')
            rank = known(node.input(0).rank, f'the rank of "{node.input(0).name}" is not known')
            axes = ((1,), (0,)) if _is_set(node, "transpose_b") else ((0,), (1,))
            return _IrLayer(node, dtype, shape, *axes, rank, rank - 1)
        shape = shape if node.op == "GroupConvolution" else (1, *shape)
        require(len(shape) > 3, f'"{weights.name}" is not a kernel')
        view = (*shape[:3], math.prod(shape[3:]))
        return _IrLayer(node, dtype, view, (0, 2), (0, 1), len(shape) - 1, 1)

    def normalisation(self, norm: NodeView, rank: int) -> tuple[int, float]:
        earlier = ("opset1", "opset2", "opset3", "opset4")
        require(norm.version not in earlier, "its inputs have another order before opset5")
        return 1, float(known(norm.attr("epsilon"), f"{norm.name} has no epsilon"))


def _is_set(node: NodeView, flag: str) -> bool:
    return str(node.attr(flag)).lower() in ("true", "1")
