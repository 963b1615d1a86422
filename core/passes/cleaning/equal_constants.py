from collections.abc import Hashable

from passlens.core.dialects.traits import (
    Trait,
    ops_of,
)
from passlens.core.graph import Tensor
from passlens.core.passes.cleaning.bypassing import (
    is_plain_constant,
    pass_over_if_unread,
)
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, require, rule

SMALL = 64
"""Constants of up to this many elements are compared by value, and are not worth a step each."""

_SAMPLES = 64


def _weights(node: NodeView) -> Tensor | None:
    data = node.record.data
    if data is None or not data.readable or data.size <= SMALL:
        return None
    return data if is_plain_constant(node) else None


def _is_a_large_constant(node: NodeView) -> bool:
    return _weights(node) is not None


def _likeness(node: NodeView) -> Hashable:
    data = _weights(node)
    if data is None:
        return None
    sample = data.array.reshape(-1)[:: data.size // _SAMPLES]
    return node.scope, data.dtype, data.shape, Tensor.of(sample).digest


def _contents(node: NodeView) -> Hashable:
    """Hashes a constant in full only if an earlier one looks like it."""
    data = _weights(node)
    if data is None or node.earlier(_likeness) is None:
        return None
    return node.scope, data.dtype, data.shape, data.digest


_RAMP = ",".join(map(str, range(SMALL + 1)))


@rule(
    op(Trait.CONSTANT, role="copy", where=_is_a_large_constant),
    phase="back",
    example=f"""g (float[65] x) => (float[65] y)
        <float[65] gain = {{{_RAMP}}}, float[65] bias = {{{_RAMP}}}>
        {{ scaled = Mul(x, gain) y = Add(scaled, bias) }}""",
)
def share_equal_constants(m: Match, edit: Edit) -> None:
    """Weights with the same type, shape and bits are stored once.

    It runs late, because a fusion can only change weights for free while they have one reader.
    Constants of up to 64 elements, and those in different bodies, are left alone. It refuses a
    constant that is an output.
    """
    copy = m.root
    first = copy.earlier(_likeness)
    if first is not None and first.record.data != copy.record.data:
        first = copy.earlier(_contents)
    if first is None:
        no_match(f"no earlier constant equals {copy.name}")
    pass_over_if_unread(copy)
    m.bind("first", first)
    require(not copy.output.is_output, f'"{copy.output.name}" is an output, so it keeps its name')
    ops_of(copy).check_sharing(copy, first)
    edit.replace_uses(copy, first)
