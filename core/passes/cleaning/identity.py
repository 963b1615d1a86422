from passlens.core.dialects.traits import Trait
from passlens.core.passes.cleaning.bypassing import data_of, remove_noop
from passlens.core.rewrite import Edit, Match, op, rule


@rule(
    op(Trait.IDENTITY, role="identity"),
    example="g (float[4] x) => (float[4] y) { same = Identity(x) y = Relu(same) }",
)
def remove_identity(m: Match, edit: Edit) -> None:
    """An Identity does nothing, so its readers take its input.

    It stays where it is the only way to give an output its name. In TensorFlow it also stays
    where it waits on a control edge or reads a variable, and for the nodes that wait for it.

    In PyTorch it removes `clone`, `alias`, `detach`, `contiguous`, and dropout in evaluation mode.
    A copy stays where a write, an output or a later `view` could tell it from the original.
    """
    remove_noop(edit, m.root, data_of(m.root))
