from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(["Reshape", "Flatten", "Squeeze"], role="reshape"),
    formats=["onnx"],
    example="""g (float[N,4] x) => (float[N,4] y) <int64[2] target = {-1, 4}>
        { same = Reshape(x, target) y = Relu(same) }""",
)
def remove_noop_reshape(m: Match, edit: Edit) -> None:
    """A Reshape, Flatten or Squeeze to the shape that its input already has does nothing.

    Dynamic sizes count only where they are proved equal.

    It leaves whole attention and its mask, which onnxruntime fuses.
    """
    source = m.root.input()
    if source.shape is None or source.shape != m.root.output.shape:
        no_match(f"{m.root.name} is not known to keep the shape")
    require_not_fusable(m.root)
    bypass(edit, m.root, source)
