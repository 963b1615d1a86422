"""Checks on two nodes in a row."""

from passlens.core.rewrite import NodeView, refuse


def require_only_reader(first: NodeView, second: NodeView) -> None:
    """Refuse if the first node would have to stay, so that merging saves nothing."""
    other = first.output.other_reader(second)
    if other is not None:
        refuse(f"{other.name} also reads {first.name}, so merging would save nothing")
