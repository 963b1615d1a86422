from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(["Expand", "Tile"], role="expand"),
    formats=["onnx"],
    example="""g (float[N,4] x) => (float[N,4] y) <int64[2] sizes = {1, 4}>
        { same = Expand(x, sizes) y = Relu(same) }""",
)
def remove_noop_expand(m: Match, edit: Edit) -> None:
    """An Expand or Tile that makes its input no larger does nothing.

    An Expand of a dynamic size stays, since that size may turn out to be 1.

    It leaves whole attention and its mask, which onnxruntime fuses.
    """
    node, source = m.root, m.root.input()
    once = node.op == "Tile" and m.graph.opset >= 6 and set(node.input(1).ints or ()) == {1}
    if not once and (source.shape is None or source.shape != node.output.shape):
        no_match(f"{node.name} is not known to keep the shape")
    require_not_fusable(m.root)
    bypass(edit, node, source)
