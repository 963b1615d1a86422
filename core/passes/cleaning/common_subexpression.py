from collections.abc import Hashable

from passlens.core.dialects.traits import (
    model_ops,
    ops_of,
    vetoers,
)
from passlens.core.passes.cleaning.bypassing import (
    is_plain_constant,
    is_pure,
    pass_over_if_unread,
    reroute,
    why_copied,
)
from passlens.core.passes.cleaning.equal_constants import SMALL
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, op, require, rule


def _operand(value: ValueView | None) -> Hashable:
    if value is None:
        return None
    data = value.fact.data if is_plain_constant(value.producer) else None
    if data is not None and data.size <= SMALL:
        return data.dtype, data.shape, data.digest
    return value.value


def _computation(node: NodeView) -> Hashable:
    if not is_pure(node) or node.control_inputs:
        return None
    operands = tuple(map(_operand, node.inputs))
    unordered = ops_of(node).is_commutative(node)
    # As text, so that 0.0 and -0.0 differ; a tensor's text is only its type.
    attrs = sorted((name, repr(value), value) for name, value in node.attrs.items())
    outputs = ops_of(node).outputs_given(node)
    kind = node.dialect, node.op, node.version
    return kind, frozenset(operands) if unordered else operands, tuple(attrs), outputs


@rule(
    op("*", role="repeat"),
    example="g (float[4] x) => (float[4] y) { a = Exp(x) b = Exp(x) y = Add(a, b) }",
)
def common_subexpression(m: Match, edit: Edit) -> None:
    """The same operation on the same inputs is computed once.

    Small constants count as the same input if their bits are equal. Operations that are random,
    have state, wait on a control edge or are unknown may differ from call to call, and are left
    alone. It refuses if the graph's outputs would need more copies than the one node that it saves.
    """
    first = m.root.earlier(_computation)
    if first is None:
        no_match(f"no earlier node is known to compute the same as {m.root.name}")
    pass_over_if_unread(m.root)
    m.bind("first", first)
    for ops in vetoers(m.root):
        ops.check_merge(m.root)
        ops.check_sharing(m.root, first)
    pairs = list(zip(m.root.outputs, first.outputs, strict=True))
    copied = [old for old, new in pairs if why_copied(old, new)]
    require(len(copied) <= 1, f"{len(copied)} of its outputs would each need an Identity")
    for value in copied:
        model_ops(m.root).check_copy(value)
    for repeated, original in pairs:
        reroute(edit, repeated, original)
