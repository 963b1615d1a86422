from collections.abc import Hashable

from passlens.core.passes.onnx.guards import is_pure, reroute
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, rule

_COMMUTATIVE = frozenset({"Add", "And", "Equal", "Mul", "Or", "Xor"})


def _computation(node: NodeView) -> Hashable:
    if not is_pure(node):
        return None
    inputs = [value.value if value else (-1, 0) for value in node.inputs]
    if node.op in _COMMUTATIVE and node.graph.opset >= 7:
        inputs.sort()
    # As text, so that 0.0 and -0.0 differ; a tensor's text is only its type.
    attrs = sorted((name, repr(value), value) for name, value in node.attrs.items())
    outputs = tuple(bool(output.name) for output in node.record.outputs)
    return node.op, tuple(inputs), tuple(attrs), outputs


@rule(op("*", role="repeat"), formats=["onnx"])
def common_subexpression(m: Match, edit: Edit) -> None:
    """The same operation on the same inputs is computed once.

    Random operations, and those of other domains, may differ from call to call and are left alone.
    """
    first = m.root.earlier(_computation)
    if first is None:
        no_match(f"no earlier node is known to compute the same as {m.root.name}")
    m.bind("first", first)
    for repeated, original in zip(m.root.outputs, first.outputs, strict=True):
        reroute(edit, repeated, original)
