"""Arithmetic with a constant, seen as a scale and a shift."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passlens.core.dialects.traits import Trait, has
from passlens.core.graph import Array
from passlens.core.passes.fusion.weights import exact, scalar
from passlens.core.rewrite import NodeView, ValueView, const, either, known, op, require
from passlens.core.rewrite.pattern import Pattern


@dataclass(frozen=True)
class Affine:
    """x * scale + shift. None stands for a part that is not there."""

    scale: Array | None = None
    shift: Array | None = None


def scaled(inner: Pattern, role: str = "scale", by: str = "factor") -> Pattern:
    return either(
        op(Trait.MULTIPLY, inner, const(role=by), role=role, either_order=True),
        op(Trait.DIVIDE, inner, const(role=by), role=role),
    )


def shifted(inner: Pattern, role: str = "shift", by: str = "offset") -> Pattern:
    return op(Trait.ADD | Trait.SUBTRACT, inner, const(role=by), role=role, either_order=True)


def scalar_factor(step: NodeView, constant: ValueView, beside: ValueView) -> float:
    """What a Mul or Div by one number multiplies by."""
    number = scalar(constant, beside)
    multiplies = has(step, Trait.MULTIPLY)
    require(multiplies or number != 0, f"{step.name} divides by zero")
    return number if multiplies else 1 / number


def affine_of(step: NodeView, constant: ValueView, sizes: Sequence[int]) -> Affine:
    """What an Add, Sub, Mul or Div does, flattened, if its constant broadcasts to `sizes`."""
    values = spread(constant, sizes)
    if has(step, Trait.MULTIPLY):
        return Affine(scale=values)
    if has(step, Trait.DIVIDE):
        require(bool(values.all()), f"{step.name} divides by zero")
        with np.errstate(over="ignore"):
            return Affine(scale=1 / values)
    if has(step, Trait.ADD):
        return Affine(shift=values)
    if step.input(1) == constant:
        return Affine(shift=-values)
    return Affine(-np.ones_like(values), values)


def spread(constant: ValueView, sizes: Sequence[int]) -> Array:
    """The constant broadcast to `sizes`, and flattened."""
    shape = known(constant.shape, f'the shape of "{constant.name}" is not known')
    pairs = zip(reversed(shape), reversed(sizes), strict=False)
    require(
        len(shape) <= len(sizes) and all(size in (1, wanted) for size, wanted in pairs),
        f'"{constant.name}" has the shape {shape}, so it is not one number for each channel',
    )
    return np.broadcast_to(exact(constant), sizes).reshape(-1)


def channel_shape(channels: int, axis: int, rank: int) -> list[int]:
    return [channels if at == axis else 1 for at in range(rank)]
