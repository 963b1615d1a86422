from passlens.core.dialects.traits import Trait
from passlens.core.passes.cleaning.bypassing import data_of, keeps_shape, remove_noop
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(Trait.RESHAPE, role="reshape"),
    example="""g (float[N,4] x) => (float[N,4] y) <int64[2] target = {-1, 4}>
        { same = Reshape(x, target) y = Relu(same) }""",
)
def remove_noop_reshape(m: Match, edit: Edit) -> None:
    """A Reshape, Flatten or Squeeze to the shape that its input already has does nothing.

    Dynamic sizes count only where they are proved equal. A size that an IR file only states is
    not proved.

    It leaves whole attention and its mask, which onnxruntime fuses.
    """
    source = data_of(m.root)
    if not keeps_shape(m.root, source):
        no_match(f"{m.root.name} is not known to keep the shape")
    remove_noop(edit, m.root, source)
