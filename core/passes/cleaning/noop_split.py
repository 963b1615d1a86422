from passlens.core.dialects.traits import Trait, definition
from passlens.core.passes.cleaning.bypassing import data_of, remove_noop
from passlens.core.rewrite import Edit, Match, NodeView, op, require, rule


def _has_one_output(node: NodeView) -> bool:
    return len(node.outputs) == 1


@rule(
    op(Trait.SPLIT, role="split", where=_has_one_output),
    example="g (float[4] x) => (float[4] y) { whole = Split<num_outputs = 1>(x) y = Relu(whole) }",
)
def remove_noop_split(m: Match, edit: Edit) -> None:
    """A Split into one part does nothing.

    It refuses one that asks for more parts than it has outputs.
    """
    split = m.root
    (parts,) = definition(split).parts.of(split) or (1,)
    require(parts == 1, f"it asks for {parts} parts but has one output")
    remove_noop(edit, split, data_of(split))
