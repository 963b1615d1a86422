"""Conv, ConvTranspose, Gemm and MatMul, seen alike: weights from input to output channels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from passlens.core.dialects.onnx.passes.fusion.arithmetic import Affine, affine_of, channel_shape
from passlens.core.dialects.onnx.passes.fusion.checks import float_type, require_unquantised
from passlens.core.dialects.onnx.passes.fusion.weights import exact, joint_bias, rescaled, rounded
from passlens.core.graph import Array, DType
from passlens.core.rewrite import Edit, NodeView, ValueView, const, either, known, op, require
from passlens.core.rewrite.pattern import Pattern


def any_layer(source: Pattern | None = None) -> Pattern:
    """A product of two computed tensors, as in attention, is no layer."""
    return either(
        op(["Conv", "ConvTranspose"], source, role="layer"),
        op(["Gemm", "MatMul"], source, const(), role="layer"),
    )


@dataclass(frozen=True)
class Layer:
    """`view` reshapes the weights to [groups, rows, columns, taps]."""

    node: NodeView
    dtype: DType
    view: tuple[int, int, int, int]
    rows_are_outputs: bool
    rank: int
    channel_axis: int

    @classmethod
    def of(cls, node: NodeView) -> Layer:
        require_unquantised(node)
        weights = node.input(1)
        dtype = float_type(weights)
        shape = known(
            weights.shape.static if weights.shape else None, f'"{weights.name}" has no fixed shape'
        )
        require(0 not in shape, f'"{weights.name}" is empty')
        if node.op in ("Gemm", "MatMul"):
            require(len(shape) == 2, f'"{weights.name}" is not a matrix')
            rank = 2 if node.op == "Gemm" else node.input(0).rank or 1
            transposed = bool(node.attr("transB", 0))
            return cls(node, dtype, (1, shape[0], shape[1], 1), transposed, rank, rank - 1)
        groups = node.attr("group", 1)
        fits = len(shape) > 2 and groups > 0 and shape[0] % groups == 0
        require(fits, f'"{weights.name}" is not a kernel for {groups} groups')
        view = groups, shape[0] // groups, shape[1], math.prod(shape[2:])
        return cls(node, dtype, view, node.op == "Conv", len(shape), 1)

    @property
    def inputs(self) -> int:
        return self.view[0] * self.view[2 if self.rows_are_outputs else 1]

    @property
    def outputs(self) -> int:
        return self.view[0] * self.view[1 if self.rows_are_outputs else 2]

    def after(self, step: NodeView, constant: ValueView) -> Affine:
        """What arithmetic on the result does to each output channel."""
        return affine_of(step, constant, channel_shape(self.outputs, self.channel_axis, self.rank))

    def before(self, step: NodeView, constant: ValueView, source: ValueView) -> Affine:
        """What arithmetic on `source` does to each input channel."""
        axis = 0 if self.node.attr("transA", 0) else self.channel_axis
        effect = affine_of(step, constant, channel_shape(self.inputs, axis, self.rank))
        if constant.rank:
            full = source.shape is not None and len(source.shape) == self.rank
            if full and source.shape and constant.shape != (1,) * constant.rank:
                full = source.shape[axis] == self.inputs
            require(full, f'{step.name} may enlarge "{source.name}"')
        return effect

    def scaled_weights(self, edit: Edit, factors: Array, *, of_outputs: bool) -> ValueView:
        groups = self.view[0]
        shape = (groups, -1, 1, 1) if of_outputs == self.rows_are_outputs else (groups, 1, -1, 1)
        values = rescaled(self.node.input(1), self.node, factors.reshape(shape), self.view)
        return edit.constant(values, name=f"{self.node.name}/weights")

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
        """Replace the step that follows this layer by a layer that does the work of both."""
        node, weights = self.node, self.node.input(1)
        bias = self.new_bias(edit, effect)
        if effect.scale is not None:
            weights = self.scaled_weights(edit, effect.scale, of_outputs=True)
        kind = "Gemm" if node.op == "MatMul" and bias is not None else node.op
        attrs = {**node.attrs, "beta": None}
        edit.replace(step, kind, node.input(0), weights, bias, **attrs)
