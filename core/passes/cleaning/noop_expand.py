from passlens.core.dialects.traits import Trait, definition
from passlens.core.passes.cleaning.bypassing import data_of, keeps_shape, remove_noop
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(Trait.BROADCAST | Trait.TILE, role="expand"),
    example="""g (float[N,4] x) => (float[N,4] y) <int64[2] sizes = {1, 4}>
        { same = Expand(x, sizes) y = Relu(same) }""",
)
def remove_noop_expand(m: Match, edit: Edit) -> None:
    """An Expand or Tile that makes its input no larger does nothing.

    An Expand of a dynamic size stays, since that size may turn out to be 1.

    It leaves whole attention and its mask, which onnxruntime fuses.
    """
    node, source = m.root, data_of(m.root)
    once = set(definition(node).repeats.of(node) or ()) == {1}
    if not (once or keeps_shape(node, source)):
        no_match(f"{node.name} is not known to keep the shape")
    remove_noop(edit, node, source)
