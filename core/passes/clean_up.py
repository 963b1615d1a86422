from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(op("**"), phase="back", after=["back-finish"])
def clean_up(m: Match, edit: Edit) -> None:
    """Removes the nodes and constants that no output depends on."""
    node = m.root
    if node.kind in (Kind.INPUT, Kind.OUTPUT):
        no_match(f"{node.name} is part of the model's interface")
    if node.is_read:
        no_match(f"{node.name} is still read")
    edit.remove(node)
