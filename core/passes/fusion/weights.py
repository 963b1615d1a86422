"""Reads constants in float64, and rounds new weights once, to the type of the old."""

from __future__ import annotations

import math

import numpy as np

from passlens.core.dialects.traits import ops_of
from passlens.core.graph import Array, DType
from passlens.core.passes.fusion.checks import float_type
from passlens.core.rewrite import NodeView, ValueView, known, require

MAX_GROWTH = 1024 * 1024
"""How many bytes, or else 1% of the weights, may go to copies of weights that are shared."""

_LARGE_BIAS = 256
_COARSE_SPACING = 2.0**-13


def exact(tensor: ValueView) -> Array:
    values = known(tensor.const, f'"{tensor.name}" is not a constant').astype(np.float64)
    require(bool(np.isfinite(values).all()), f'"{tensor.name}" holds an infinity or a NaN')
    return values


def scalar(tensor: ValueView, beside: ValueView) -> float:
    """The one number in a constant whose shape adds no axis to the tensor that it meets."""
    data = known(tensor.fact.data, f'"{tensor.name}" is not a constant')
    require(data.size == 1, f'"{tensor.name}" is not a single number')
    require(
        len(data.shape) <= (beside.rank or 0), f'"{tensor.name}" may add axes to "{beside.name}"'
    )
    return float(exact(tensor).item())


def resolution(dtype: DType) -> float:
    """The distance from 1 to the next number."""
    return 2.0**-7 if dtype.name == "bfloat16" else float(np.finfo(dtype).eps)


def is_close(found: float, wanted: float, dtype: DType) -> bool:
    """Equal but for rounding to the type, or to the seven digits that people write."""
    return math.isclose(found, wanted, rel_tol=max(1e-6, resolution(dtype)))


def rounded(values: Array, dtype: DType, along: tuple[int, ...] | None = None) -> Array:
    """Round, unless that overflows or a slice `along` these axes sinks below the type's range."""
    with np.errstate(all="ignore"):
        stored = np.asarray(values).astype(dtype)
    require(bool(np.isfinite(stored).all()), f"the new weights would overflow {dtype.name}")
    largest = np.abs(values).max(along, initial=0)
    # Below a quarter of the smallest normal number, more than two bits are gone.
    smallest = np.finfo(np.float32 if dtype.name == "bfloat16" else dtype).tiny
    faint = (largest > 0) & (largest < float(smallest) / 4)
    require(not faint.any(), f"the new weights would lose their precision in {dtype.name}")
    return stored


def joint_bias(bias: Array, shift: Array, dtype: DType) -> Array:
    """Their sum, unless adding the one and taking it off again is a way to round."""
    joint: Array = bias + shift
    coarse = np.abs(bias) >= max(_LARGE_BIAS, _COARSE_SPACING / resolution(dtype))
    require(
        not (coarse & (np.abs(joint) < np.abs(bias) / 2)).any(),
        "the constant takes back a large bias, so the rounding in between shows in the result",
    )
    return joint


def rescaled(weights: ValueView, reader: NodeView, factors: Array, view: tuple[int, ...]) -> Array:
    """The weights times factors that broadcast against them once they have the shape `view`."""
    data = known(weights.fact.data, f'"{weights.name}" is not a constant')
    ops_of(reader).check_rewritten(weights)
    if weights.other_reader(reader) is not None:
        budget = max(MAX_GROWTH, reader.graph.original_weight_bytes // 100)
        require(
            reader.graph.growth + data.nbytes <= budget,
            f'"{weights.name}" is shared, and copies would add over {budget // 1024:,} KB',
        )
    values = exact(weights).reshape(view)
    with np.errstate(all="ignore"):
        values *= factors
    # Half precision is so narrow that a channel which matters can underflow alone.
    dtype = float_type(weights)
    within_channel = tuple(axis for axis, size in enumerate(factors.shape) if size == 1)
    return rounded(values, dtype, within_channel if dtype == np.float16 else None).reshape(
        data.shape
    )
