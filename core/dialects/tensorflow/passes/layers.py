"""TensorFlow's convolutions and matrix products as layers."""

import math

from passlens.core.graph import Array
from passlens.core.passes.fusion.arithmetic import Affine, affine_of
from passlens.core.passes.fusion.checks import float_type
from passlens.core.passes.fusion.layer import Fusion, Layer, UnbiasedLayer, weight_shape
from passlens.core.rewrite import Edit, NodeView, ValueView, known, require

# In a kernel seen as [taps, rows, columns], the axes of the input and of the output channels.
_AXES = {
    "Conv2D": ((1,), (2,)),
    "Conv3D": ((1,), (2,)),
    "Conv2DBackpropInput": ((2,), (1,)),
    "DepthwiseConv2dNative": ((1,), (1, 2)),
}


def is_channels_first(node: NodeView) -> bool:
    spelled = node.attr("data_format", "")
    return bool(spelled[:2] in ("NC", b"NC"))


class _TensorFlowLayer(UnbiasedLayer):
    @property
    def input_channel_axis(self) -> int:
        transposed = self.node.attr("transpose_a") or self.node.attr("adj_x")
        return self.channel_axis - bool(transposed)

    def after(self, step: NodeView, constant: ValueView) -> Affine:
        if step.op == "BiasAdd" and is_channels_first(step) and self.channel_axis == 1:
            require(step.input(1) == constant, f"{self.node.name} is the bias of {step.name}")
            return affine_of(step, constant, [self.outputs])
        return super().after(step, constant)

    def add_bias(self, edit: Edit, bias: Array) -> NodeView:
        constant = edit.constant(bias, name=f"{self.node.name}/bias")
        layout = "NCHW" if is_channels_first(self.node) else "NHWC"
        return edit.add("BiasAdd", self.node, constant, T=self.dtype, data_format=layout)


class TensorFlowFusion(Fusion):
    def layer(self, node: NodeView) -> Layer:
        weights = node.input(1)
        dtype, shape = float_type(weights), weight_shape(node)
        if node.op not in _AXES:
            require(len(shape) == 2, f'"{weights.name}" is not a matrix')
            rank = 2 if node.op == "MatMul" else node.input(0).rank
            rank = known(rank, f'the rank of "{node.input(0).name}" is not known')
            transposed = node.attr("transpose_b") or node.attr("adj_y")
            axes = ((1,), (0,)) if transposed else ((0,), (1,))
            return _TensorFlowLayer(node, dtype, shape, *axes, rank, rank - 1)
        rank = len(shape)
        require(rank == (5 if node.op == "Conv3D" else 4), f'"{weights.name}" is not a kernel')
        view, axis = (
            (math.prod(shape[:-2]), *shape[-2:]),
            1 if is_channels_first(node) else rank - 1,
        )
        if node.op == "Conv2DBackpropInput":
            result = node.output.shape
            single = result is not None and result[axis : axis + 1] == (view[1],)
            require(single, f"{node.name} is not known to have one group")
        return _TensorFlowLayer(node, dtype, view, *_AXES[node.op], rank, axis)

    def normalisation(self, norm: NodeView, rank: int) -> tuple[int, float]:
        require(
            not norm.attr("is_training", True),
            f"{norm.name} is in training mode, so it uses each batch's statistics",
        )
        for statistic in norm.outputs[1:]:
            require(not statistic.other_reader(), f'"{statistic.name}" is read too')
        return 1 if is_channels_first(norm) else rank - 1, norm.attr("epsilon", 1e-4)
