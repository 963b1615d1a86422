"""Taking a node out of the flow of data."""

from passlens.core.dialects.traits import Trait, definition, has, model_ops, ops_of, vetoers
from passlens.core.graph import Kind, Shape
from passlens.core.rewrite import Edit, NodeView, ValueView, no_match, require


def pass_over_if_unread(node: NodeView) -> None:
    """A node that nothing reads is no match: it is left to the clean-up."""
    if not node.is_read:
        no_match(f"nothing reads {node.name}")


def is_pure(node: NodeView) -> bool:
    """Whether the node is known to give the same results whenever it has the same inputs."""
    return node.kind is Kind.OP and ops_of(node).is_pure(node)


def is_plain_constant(node: NodeView) -> bool:
    """One that waits on a control edge exists only in its branch or loop."""
    return node.kind is Kind.CONSTANT and not node.control_inputs


def data_of(node: NodeView) -> ValueView:
    return node.input(definition(node).data)


def proved_shape(value: ValueView) -> Shape | None:
    return model_ops(value.producer).proved(value).shape


def keeps_shape(node: NodeView, source: ValueView) -> bool:
    if source.shape is None or source.shape != node.output.shape:
        return False
    shape = proved_shape(source)
    return shape is not None and shape == proved_shape(node.output)


def why_copied(old: ValueView, new: ValueView) -> str:
    """Why saving would have to copy `new`, if it were returned in the place of `old`."""
    return model_ops(old.producer).why_copied(old, new) if old.is_output else ""


def reroute(edit: Edit, old: ValueView, new: ValueView) -> None:
    """Let readers take `new`, unless an output would lose its name or get its Identity back."""
    if why := why_copied(old, new):
        require(model_ops(old.producer).copies_outputs, why)
        require(not has(old.producer, Trait.IDENTITY), why)
    edit.replace_uses(old, new)


def bypass(edit: Edit, node: NodeView, source: ValueView) -> None:
    """Let the readers of a node's first output take `source`, which leaves it unread."""
    pass_over_if_unread(node)
    reroute(edit, node.output, source)


def remove_noop(edit: Edit, node: NodeView, source: ValueView) -> None:
    """Bypass a node that does nothing, unless a dialect objects."""
    pass_over_if_unread(node)
    if node.output.other_reader() is None:
        no_match(f"only control edges leave {node.name}")
    for ops in vetoers(node):
        ops.check_bypass(node, source)
    reroute(edit, node.output, source)
