"""Convolutions and matrix products, seen alike: weights from input to output channels."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from passlens.core.dialects.traits import Trait, ops_of
from passlens.core.graph import Array, DType
from passlens.core.passes.founding.conversion import public_attrs
from passlens.core.passes.fusion.arithmetic import Affine, affine_of, channel_shape
from passlens.core.passes.fusion.weights import joint_bias, rescaled, rounded
from passlens.core.rewrite import (
    Edit,
    NodeView,
    ValueView,
    const,
    either,
    known,
    no_match,
    op,
    require,
)
from passlens.core.rewrite.pattern import Pattern


def any_layer(source: Pattern | None = None) -> Pattern:
    """A product of two computed tensors, as in attention, is no layer."""
    return either(
        op(Trait.CONVOLUTION, source, role="layer"),
        op(Trait.MATMUL, source, const(), role="layer"),
    )


def _may_add_a_bias(node: NodeView) -> bool:
    fusion = ops_of(node).fusion
    return fusion is not None and fusion.bias_apart


def biased_layer() -> Pattern:
    """A layer and the node that adds its bias, in a dialect whose layers take none."""
    bias = const(role="bias")
    return op(Trait.ADD, any_layer(), bias, role="biased", either_order=True, where=_may_add_a_bias)


class Fusion(ABC):
    """A dialect's part in the rules that change a layer's weights."""

    bias_apart = True
    """Whether a bias is added by a node of its own."""

    @abstractmethod
    def layer(self, node: NodeView) -> Layer: ...

    @abstractmethod
    def normalisation(self, norm: NodeView, rank: int) -> tuple[int, float]:
        """A batch norm's channel axis and epsilon. Refuses unless its statistics are fixed."""

    def check_moved(self, *steps: NodeView | None) -> None:  # noqa: B027
        """A veto, before this arithmetic goes into a layer's weights."""


def fusion_of(node: NodeView) -> Fusion:
    return ops_of(node).fusion or no_match(f"the layers of {node.dialect} are not known")


def weight_shape(node: NodeView) -> tuple[int, ...]:
    weights = node.input(1)
    sizes = weights.shape.static if weights.shape else None
    shape = known(sizes, f'"{weights.name}" has no fixed shape')
    require(0 not in shape, f'"{weights.name}" is empty')
    return shape


@dataclass(frozen=True)
class Layer(ABC):
    """The weights are on port 1, and `view` reshapes them.

    Of its axes, `input_axes` count the input channels and `output_axes` the output channels.
    """

    node: NodeView
    dtype: DType
    view: tuple[int, ...]
    input_axes: tuple[int, ...]
    output_axes: tuple[int, ...]
    rank: int
    channel_axis: int

    @property
    def inputs(self) -> int:
        return math.prod(self.view[axis] for axis in self.input_axes)

    @property
    def outputs(self) -> int:
        return math.prod(self.view[axis] for axis in self.output_axes)

    @property
    def input_channel_axis(self) -> int:
        return self.channel_axis

    def after(self, step: NodeView, constant: ValueView) -> Affine:
        """What arithmetic on the result does to each output channel."""
        require_plain_broadcast(step)
        return affine_of(step, constant, channel_shape(self.outputs, self.channel_axis, self.rank))

    def before(self, step: NodeView, constant: ValueView, source: ValueView) -> Affine:
        """What arithmetic on `source` does to each input channel."""
        require_plain_broadcast(step)
        axis = self.input_channel_axis
        effect = affine_of(step, constant, channel_shape(self.inputs, axis, self.rank))
        if constant.rank:
            full = source.shape is not None and len(source.shape) == self.rank
            if full and source.shape and constant.shape != (1,) * constant.rank:
                full = source.shape[axis] == self.inputs
            require(full, f'{step.name} may enlarge "{source.name}"')
        return effect

    def scaled_weights(self, edit: Edit, factors: Array, *, of_outputs: bool) -> ValueView:
        axes = self.output_axes if of_outputs else self.input_axes
        shape = [size if axis in axes else 1 for axis, size in enumerate(self.view)]
        values = rescaled(self.node.input(1), self.node, factors.reshape(shape), self.view)
        return edit.constant(values, name=f"{self.node.name}/weights")

    def absorb_all(
        self,
        edit: Edit,
        step: NodeView,
        effect: Affine,
        biased: NodeView | None,
        bias: ValueView | None,
    ) -> None:
        """Like `absorb`, where the node `biased` may add `bias` between the layer and the step."""
        if biased is not None and bias is not None:
            ops_of(biased).check_rewritten(bias)
            shift = known(self.after(biased, bias).shift, f"{biased.name} adds nothing")
            with np.errstate(all="ignore"):
                shift = shift if effect.scale is None else shift * effect.scale
                if effect.shift is not None:
                    shift = joint_bias(shift, effect.shift, self.dtype)
            effect = Affine(effect.scale, shift)
        self.absorb(edit, step, effect)

    @abstractmethod
    def absorb(self, edit: Edit, step: NodeView, effect: Affine) -> None:
        """Replace the step that follows this layer by a layer that does the work of both."""


class UnbiasedLayer(Layer):
    """One that takes no bias. It stays, under its own name, with other weights."""

    @abstractmethod
    def add_bias(self, edit: Edit, bias: Array) -> NodeView:
        """A new node that adds one number to each channel of the layer's result."""

    def absorb(self, edit: Edit, step: NodeView, effect: Affine) -> None:
        node, weights = self.node, self.node.input(1)
        if effect.scale is not None:
            weights = self.scaled_weights(edit, effect.scale, of_outputs=True)
        if effect.shift is None and step.output.is_output:  # which may go by its node's name
            inputs = [node.input(0), weights, *node.inputs[2:]]
            edit.replace(step, node.op, *inputs, opset=node.version, **public_attrs(node))
            return
        edit.set_input(node, 1, weights)
        if effect.shift is None:
            edit.substitute(step, node)
        else:
            edit.substitute(step, self.add_bias(edit, rounded(effect.shift, self.dtype)))


def require_plain_broadcast(step: NodeView) -> None:
    plain = ops_of(step).broadcasts_plainly(step)
    require(plain, f"{step.name} does not line its operands up at their last axes")
