"""How a dialect stores real numbers in fewer bits, and which of its ops compute on those."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

import ml_dtypes
import numpy as np

from passlens.core.dialects.traits import Trait
from passlens.core.graph import Array, DType, Graph, Node, Value

Constants: TypeAlias = Callable[[Value], Array | None]
"""Gives a tensor's values, if they are known without inputs."""


class Conversion(Enum):
    """An op whose first result is its first input in another representation."""

    QUANTISE = auto()
    DEQUANTISE = auto()
    DYNAMIC = auto()  # it quantises to the range of the values that it meets
    FAKE = auto()  # it rounds as a quantiser would, and gives real numbers
    CAST = auto()


@dataclass(frozen=True, slots=True)
class Operation:
    """The op on real numbers that a node stands for, and the ports of that op's operands.

    `tail` is the nodes that turn an integer sum into the result, which the last of them gives.
    """

    op: str
    ports: tuple[int, ...]
    tail: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Encoding:
    """A real number is `(stored - zero_point) * scale`, and `stored` is from `least` to `most`.

    With an `axis`, there is a scale for each index along it, or for each `block` of indices.
    """

    scale: Array
    zero_point: Array
    least: float
    most: float
    axis: int | None = None
    block: int = 0
    is_whole: bool = True  # as opposed to a float of 8 bits or fewer

    @classmethod
    def of(
        cls, dtype: DType, scale: Array, zero_point: Array, axis: int | None = None, block: int = 0
    ) -> Encoding:
        """One that uses the whole of a type."""
        is_whole = "float" not in dtype.name
        limits = (ml_dtypes.iinfo if is_whole else ml_dtypes.finfo)(dtype)
        scale, zero_point = scale.astype(np.float32), zero_point.astype(np.float32)
        axis = axis if scale.size > 1 else None
        return cls(scale, zero_point, float(limits.min), float(limits.max), axis, block, is_whole)

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest real number that any channel can hold."""
        scale = self.scale.astype(np.float64)
        ends = [(end - self.zero_point) * scale for end in (self.least, self.most)]
        return float(np.min(ends)), float(np.max(ends))

    def decode(self, stored: Array) -> Array:
        real = stored.astype(np.float32)
        real -= self._spread(self.zero_point, stored.shape)
        real *= self._spread(self.scale, stored.shape)
        return real

    def encode(self, real: Array) -> Array:
        """What is stored, but still as floats."""
        steps = np.nan_to_num(self.steps(real))
        return np.asarray(
            np.clip(np.rint(steps) if self.is_whole else steps, self.least, self.most)
        )

    def equals(self, other: Encoding | None) -> bool:
        return (
            other is not None
            and (self.least, self.most, self.axis) == (other.least, other.most, other.axis)
            and np.array_equal(self.scale.squeeze(), other.scale.squeeze())
            and np.array_equal(self.zero_point.squeeze(), other.zero_point.squeeze())
        )

    def steps(self, real: Array) -> Array:
        """What would be stored, before it is rounded and clipped."""
        with np.errstate(all="ignore"):
            scaled = real / self._spread(self.scale, real.shape)
        return np.asarray(scaled + self._spread(self.zero_point, real.shape))

    def _spread(self, values: Array, shape: tuple[int, ...]) -> Array:
        if values.size == 1:
            return values.reshape(())
        if self.axis is None:
            return values
        if self.block:
            return np.take(values, np.arange(shape[self.axis]) // self.block, self.axis)
        return values.reshape(-1, *[1] * (len(shape) - 1 - self.axis % len(shape)))


@dataclass(frozen=True, slots=True)
class Converter:
    """A conversion to be made. It reads the tensor, and then the `constants`, by their roles."""

    op: str
    attrs: Mapping[str, int] = field(default_factory=dict)
    constants: Mapping[str, Array] = field(default_factory=dict)


class Quantisation:
    """By default, conversions are known by their traits, and no op computes on integers."""

    absorbed: frozenset[str] = frozenset()
    """Ops that a quantiser may fold into the op before them, or into the range of its result."""

    def conversion(self, node: Node) -> Conversion | None:
        if Trait.CAST.includes(node):
            return Conversion.CAST
        return Conversion.FAKE if Trait.QUANTISES.includes(node) else None

    def operation(self, graph: Graph, node: Node) -> Operation:
        """Ops that can stand for each other get the same name."""
        return Operation(node.full_op, tuple(range(len(graph.inputs(node.id)))))

    def hides_rounding(self, graph: Graph) -> bool:
        """Whether the engine may keep this model's tensors in a wider type between its ops."""
        return False

    def bounds(self, graph: Graph, node: Node, constants: Constants) -> tuple[float, float] | None:
        """The least and the greatest result of an op that only clips, as a Relu does."""
        return None

    def keeps_encoding(self, node: Node) -> bool:
        """Whether an op that is given stored integers gives integers that mean the same."""
        return Trait.MOVES.includes(node)

    def result_encoding(self, graph: Graph, value: Value, constants: Constants) -> Encoding | None:
        """The encoding that a tensor or its producer states. For a fake quantiser, its steps."""
        return None

    def operand_encoding(
        self, graph: Graph, node: Node, port: int, constants: Constants
    ) -> Encoding | None:
        """The encoding in which a node takes an input to be."""
        return None

    def unpacked(self, graph: Graph, node: Node, port: int, constants: Constants) -> Array | None:
        """The real values of a weight that is stored in a layout of the op's own."""
        return None

    def folded_factor(
        self, graph: Graph, node: Node, folded: Sequence[Node], constants: Constants
    ) -> Array | None:
        """What a node's first weight is multiplied by when these ops are folded into it."""
        return None

    def quantiser_alias(self, node: Node) -> str:
        """The name that the dialect's quantiser may give a node before it looks at exclusions."""
        return ""

    def converter(
        self, conversion: Conversion, dtype: DType | None, encoding: Encoding | None
    ) -> Converter | None:
        """The op that converts a tensor to `dtype`, if the dialect can make one."""
        return None
