from collections.abc import Hashable

from passlens.core.dialects.onnx.passes.cleaning.bypassing import needs_identity, require_copyable
from passlens.core.dialects.onnx.passes.cleaning.equal_constants import SMALL
from passlens.core.dialects.onnx.passes.guards import is_pure, pass_over_if_unread, reroute
from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, op, require, rule

_COMMUTATIVE = frozenset({"Add", "And", "Equal", "Mul", "Or", "Xor"})


def _operand(value: ValueView | None) -> Hashable:
    if value is None:
        return None
    data = value.fact.data if value.producer.kind is Kind.CONSTANT else None
    if data is not None and data.size <= SMALL:
        return data.dtype, data.shape, data.digest
    return value.value


def _computation(node: NodeView) -> Hashable:
    if not is_pure(node):
        return None
    operands = tuple(map(_operand, node.inputs))
    unordered = node.op in _COMMUTATIVE and node.graph.opset >= 7
    # As text, so that 0.0 and -0.0 differ; a tensor's text is only its type.
    attrs = sorted((name, repr(value), value) for name, value in node.attrs.items())
    outputs = tuple(bool(output.name) for output in node.record.outputs)
    return node.op, frozenset(operands) if unordered else operands, tuple(attrs), outputs


@rule(
    op("*", role="repeat"),
    formats=["onnx"],
    example="g (float[4] x) => (float[4] y) { a = Exp(x) b = Exp(x) y = Add(a, b) }",
)
def common_subexpression(m: Match, edit: Edit) -> None:
    """The same operation on the same inputs is computed once.

    Small constants count as the same input if their bits are equal. Random operations, and those
    of other domains, may differ from call to call and are left alone. It refuses if the graph's
    outputs would need more copies than the one node that it saves.
    """
    first = m.root.earlier(_computation)
    if first is None:
        no_match(f"no earlier node is known to compute the same as {m.root.name}")
    pass_over_if_unread(m.root)
    m.bind("first", first)
    pairs = list(zip(m.root.outputs, first.outputs, strict=True))
    copied = [old for old, new in pairs if needs_identity(old, new)]
    require(len(copied) <= 1, f"{len(copied)} of its outputs would each need an Identity")
    require_copyable(copied)
    for repeated, original in pairs:
        reroute(edit, repeated, original)
