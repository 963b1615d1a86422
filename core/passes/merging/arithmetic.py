"""What the rules that merge two constants of a calculation have in common."""

import math

import numpy as np

from passlens.core.dialects.traits import Trait, has, ops_of
from passlens.core.graph import Array
from passlens.core.passes.founding.conversion import public_attrs
from passlens.core.passes.fusion.layer import fusion_of, require_plain_broadcast
from passlens.core.passes.merging.chains import require_only_reader
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    const,
    either,
    op,
    require,
    value,
)
from passlens.core.rewrite.pattern import Pattern


def two_in_a_row(commutative: Trait, inverse: Trait) -> Pattern:
    """Matches `x`, combined with the constant `a` by `first` and then with `b` by `second`."""

    def step(source: Pattern, operand: str, role: str) -> Pattern:
        return either(
            op(commutative, source, const(role=operand), either_order=True, role=role),
            op(inverse, source, const(role=operand), role=role),
        )

    return step(step(value("x"), "a", "first"), "b", "second")


def constants(m: Match) -> tuple[Array, Array]:
    """The two constants, if one can stand for both."""
    for step, constant in ((m.first, m.a), (m.second, m.b)):
        require_plain_broadcast(step)
        ops_of(step).check_rewritten(constant)
    require_only_reader(m.first, m.second)
    require(m.a.dtype.kind in "iuf", f"it does not work out constants in {m.a.dtype.name}")
    require(not m.second.inferred.error, f"it cannot run: {m.second.inferred.error}")
    a, b = m.a.fact.data, m.b.fact.data
    pairs = zip(reversed(a.shape), reversed(b.shape), strict=False)
    require(all(1 in pair or pair[0] == pair[1] for pair in pairs), "the constants differ in shape")
    size = math.prod(np.broadcast_shapes(a.shape, b.shape))
    require(size <= a.size + b.size, f"one constant for both would hold {size:,} values")
    fusion_of(m.first).check_moved(m.first, m.second)
    return a.array, b.array


def replace_both(m: Match, edit: Edit, like: NodeView, joint: Array) -> None:
    """Put one node with the op of `like` in their place."""
    if not has(like, Trait.PER_ELEMENT):
        fits = like.input(0) == m.x and joint.shape == like.input(1).shape
        require(fits, f"a {like.op} cannot take the joint constant")
    constant = edit.constant(joint)
    edit.replace(m.second, like.op, m.x, constant, opset=like.version, **public_attrs(like))
