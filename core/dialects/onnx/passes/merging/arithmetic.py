"""What the rules that merge two constants of a calculation have in common."""

import math

import numpy as np

from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.merging.chains import require_only_reader
from passlens.core.graph import Array
from passlens.core.rewrite import (
    Match,
    const,
    either,
    op,
    require,
    value,
)
from passlens.core.rewrite.pattern import Pattern


def two_in_a_row(commutative: str, inverse: str) -> Pattern:
    """Matches `x`, combined with the constant `a` by `first` and then with `b` by `second`."""

    def step(source: Pattern, operand: str, role: str) -> Pattern:
        return either(
            op(commutative, source, const(role=operand), either_order=True, role=role),
            op(inverse, source, const(role=operand), role=role),
        )

    return step(step(value("x"), "a", "first"), "b", "second")


def constants(m: Match) -> tuple[Array, Array]:
    """The two constants, if one can stand for both."""
    require(m.graph.opset >= 7, "broadcasting has other rules before opset 7")
    require_only_reader(m.first, m.second)
    require(m.a.dtype.kind in "iuf", f"it does not work out constants in {m.a.dtype.name}")
    require(not m.second.inferred.error, f"it cannot run: {m.second.inferred.error}")
    a, b = m.a.fact.data, m.b.fact.data
    pairs = zip(reversed(a.shape), reversed(b.shape), strict=False)
    require(all(1 in pair or pair[0] == pair[1] for pair in pairs), "the constants differ in shape")
    size = math.prod(np.broadcast_shapes(a.shape, b.shape))
    require(size <= a.size + b.size, f"one constant for both would hold {size:,} values")
    require_not_fusable(m.first, m.second)
    return a.array, b.array
