"""Conv, ConvTranspose, Gemm and MatMul as layers."""

from __future__ import annotations

import math

import numpy as np

from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.fusion.checks import require_unquantised
from passlens.core.passes.fusion.arithmetic import Affine
from passlens.core.passes.fusion.checks import float_type
from passlens.core.passes.fusion.layer import Fusion, Layer, weight_shape
from passlens.core.passes.fusion.weights import exact, joint_bias, rounded
from passlens.core.rewrite import Edit, NodeView, ValueView, require

_ROWS, _COLUMNS = (0, 1), (0, 2)


class OnnxLayer(Layer):
    """`view` is [groups, rows, columns, taps]."""

    @classmethod
    def of(cls, node: NodeView) -> OnnxLayer:
        opset = node.graph.opset
        require(opset >= 7, f"today's broadcasting needs opset 7, and the model has {opset}")
        require_unquantised(node)
        weights = node.input(1)
        dtype = float_type(weights)
        shape = weight_shape(node)
        if node.op in ("Gemm", "MatMul"):
            require(len(shape) == 2, f'"{weights.name}" is not a matrix')
            rank = 2 if node.op == "Gemm" else node.input(0).rank or 1
            axes = (_COLUMNS, _ROWS) if node.attr("transB", 0) else (_ROWS, _COLUMNS)
            return cls(node, dtype, (1, shape[0], shape[1], 1), *axes, rank, rank - 1)
        groups = node.attr("group", 1)
        fits = len(shape) > 2 and groups > 0 and shape[0] % groups == 0
        require(fits, f'"{weights.name}" is not a kernel for {groups} groups')
        view = groups, shape[0] // groups, shape[1], math.prod(shape[2:])
        axes = (_COLUMNS, _ROWS) if node.op == "Conv" else (_ROWS, _COLUMNS)
        return cls(node, dtype, view, *axes, len(shape), 1)

    @property
    def input_channel_axis(self) -> int:
        return 0 if self.node.attr("transA", 0) else self.channel_axis

    def new_bias(self, edit: Edit, effect: Affine) -> ValueView | None:
        """The bias once the effect is applied to it. It includes Gemm's beta."""
        old = self.node.optional_input(2)
        if old is None and effect.shift is None:
            return None
        values = np.zeros(self.outputs) if old is None else exact(old)
        allowed = [(self.outputs,), (1,), ()] if self.node.op == "Gemm" else [(self.outputs,)]
        require(values.shape[-1:] in allowed, f"the bias of {self.node.name} has the wrong shape")
        with np.errstate(all="ignore"):
            values = values * self.node.attr("beta", 1.0)
            if effect.scale is not None:
                values = values * effect.scale
            if effect.shift is not None:
                values = joint_bias(values, effect.shift, self.dtype)
        return edit.constant(rounded(values, self.dtype), name=f"{self.node.name}/bias")

    def absorb(self, edit: Edit, step: NodeView, effect: Affine) -> None:
        node, weights = self.node, self.node.input(1)
        bias = self.new_bias(edit, effect)
        if effect.scale is not None:
            weights = self.scaled_weights(edit, effect.scale, of_outputs=True)
        kind = "Gemm" if node.op == "MatMul" and bias is not None else node.op
        attrs = {**node.attrs, "beta": None}
        edit.replace(step, kind, node.input(0), weights, bias, **attrs)


class OnnxFusion(Fusion):
    bias_apart = False

    def layer(self, node: NodeView) -> Layer:
        return OnnxLayer.of(node)

    def normalisation(self, norm: NodeView, rank: int) -> tuple[int, float]:
        require_fixed_statistics(norm)
        return 1, norm.attr("epsilon", 1e-5)

    def check_moved(self, *steps: NodeView | None) -> None:
        require_not_fusable(*steps)


def require_fixed_statistics(norm: NodeView) -> None:
    # Before opset 14, asking for the statistics as outputs is what turns training on.
    training = norm.attr("training_mode", 0) or len(norm.outputs) > 1
    require(not training, f"{norm.name} is in training mode, so it uses each batch's statistics")
    require(norm.attr("spatial", 1) == 1, f"{norm.name} has statistics for each position")
