"""Taking a node out of the flow of data."""

from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, NodeView, ValueView, no_match


def bypass(edit: Edit, node: NodeView, source: ValueView) -> None:
    """Let the readers of a node's first output take `source`, and remove the node."""
    if not node.is_read:
        no_match(f"nothing reads {node.name}")
    edit.replace_uses(node.output, source)


def needs_identity(old: ValueView, new: ValueView) -> bool:
    """Whether saving would have to copy `new`, if it were returned in the place of `old`."""
    if not old.is_output:
        return False
    source = new.producer
    return source.kind is Kind.INPUT or source.scope != old.producer.scope or new.is_output
