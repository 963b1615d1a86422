"""Taking a node out of the flow of data."""

from passlens.core.dialects.onnx.passes.guards import pass_over_if_unread
from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, NodeView, ValueView, require


def bypass(edit: Edit, node: NodeView, source: ValueView) -> None:
    """Let the readers of a node's first output take `source`, which leaves it unread."""
    pass_over_if_unread(node)
    edit.replace_uses(node.output, source)


def needs_identity(old: ValueView, new: ValueView) -> bool:
    """Whether saving would have to copy `new`, if it were returned in the place of `old`."""
    if not old.is_output:
        return False
    source = new.producer
    return source.kind is Kind.INPUT or source.scope != old.producer.scope or new.is_output


def require_copyable(values: list[ValueView]) -> None:
    """Refuse unless the model's Identity can copy each value."""
    for value in values:
        require(
            value.producer.graph.opset >= 16 or not value.fact.container,
            f'"{value.name}" would need an Identity, but is not a tensor',
        )
