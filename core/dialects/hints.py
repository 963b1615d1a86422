"""What checks, diffs and edits by hand assume of an op from its name.

Hints steer which samples are drawn and how changes are grouped. Unlike traits they prove nothing,
and no rewrite rests on them. The defaults are the names that the field shares.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from passlens.core.dialects.registry import definition_of
from passlens.core.graph import Node


def _ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


class Index(NamedTuple):
    """What an input indexes: an axis of the tensor on a port."""

    port: int
    axis: int


@dataclass(frozen=True, slots=True)
class OpHints:
    copies: frozenset[str] = _ops("Identity")
    transposes: frozenset[str] = _ops("Transpose")
    reshapes: frozenset[str] = _ops("Reshape")
    conversions: frozenset[str] = _ops("Cast CastLike Convert ConvertLike")
    bounds: frozenset[str] = _ops("Clamp Clip ClipByValue Max Maximum Min Minimum")
    read_sizes: frozenset[str] = _ops("Rank Shape ShapeN ShapeOf Size")
    """They read a tensor's shape and not its values."""
    keep_values: frozenset[str] = _ops(
        """Cast Convert Expand ExpandDims Flatten Identity Reshape Slice Squeeze StridedSlice Tile
        Transpose Unsqueeze"""
    )
    """They only move the values of their first input about."""
    gathers: frozenset[str] = _ops("Gather GatherBlockQuantized GatherElements GatherV2")
    """Input 1 indexes input 0, along the axis that input 2 or the attribute `axis` gives."""
    crops: frozenset[str] = _ops("CropAndResize")
    """Input 2 indexes the batch of input 0."""
    sparse: frozenset[str] = _ops("SparseReshape SparseToDense")
    """Input 0 lists places in a tensor whose shape is input 1."""
    arithmetic: frozenset[str] = _ops(
        """Abs Add AddV2 BitwiseAnd BitwiseOr BitwiseXor BitwiseNot CastLike Clip Concat ConcatV2
        Max Maximum Min Minimum Mul Multiply Neg Negative Relu Select SelectV2 Sign Sub Subtract
        Sum Where Gemm MatMul MatMulInteger ConvInteger DequantizeLinear QuantizeLinear"""
    )
    """Any number will do for any input."""
    first_is_a_number: frozenset[str] = _ops(
        """BitShift CumSum Div Divide FloorDiv FloorMod Gather GatherV2 MaxPool Mod Pad Pow Split
        Ceil Floor Round ReduceMax ReduceMin ReduceSum"""
    )
    """Any number will do for the first."""
    comparisons: frozenset[str] = _ops(
        """ArgMax ArgMin Equal NotEqual Greater GreaterEqual GreaterOrEqual Less LessEqual
        LessOrEqual"""
    )
    steps: frozenset[str] = _ops(
        """Ceil Ceiling Floor FloorDiv FloorMod Hardmax Mod Rint Round Sign Shrink ThresholdedRelu
        FakeConvert FakeQuantize DynamicQuantizeLinear QuantizeLinear DynamicQuantizeMatMul
        DynamicQuantizeLSTM"""
    )
    """Step functions of floats, as are the ops whose names begin with one of `step_families`."""
    step_families: tuple[str, ...] = ("FakeQuant", "QuantizeAndDequantize")
    index_at: Callable[[Node, int], Index | None] = lambda node, port: None
    """For an index that is not where `gathers` have theirs."""
    is_size_at: Callable[[Node, int], bool] = lambda node, port: False


def hints(node: Node) -> OpHints:
    return definition_of(node.dialect).hints
