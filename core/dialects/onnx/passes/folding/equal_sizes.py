from collections.abc import Hashable

from passlens.core.dialects.onnx.passes.folding.size_ops import SIZE_OPS
from passlens.core.dialects.onnx.passes.fusable import require_sizes_not_fusable
from passlens.core.graph import Kind
from passlens.core.passes.cleaning.bypassing import pass_over_if_unread, reroute
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, rule


def _sizes_held(node: NodeView) -> Hashable:
    if node.kind is not Kind.OP or len(node.outputs) != 1:
        return None
    fact = node.output.fact
    return fact if fact.symbolic else None


def _holds_dynamic_sizes(node: NodeView) -> bool:
    return _sizes_held(node) is not None


@rule(
    op(SIZE_OPS, role="repeat", where=_holds_dynamic_sizes),
    formats=["onnx"],
    example="""g (float[N,8] x) => (float[N,8] y, int64[2] z) {
        y = Relu(x)
        before = Shape(x)
        after = Shape(y)
        z = Add(before, after) }""",
)
def share_equal_sizes(m: Match, edit: Edit) -> None:
    """Sizes that are proved equal are computed once, even if they are read from different tensors.

    Input dimensions count as equal only if they have the same name.

    It leaves the sizes by which onnxruntime finds attention's scale and an embedding layer.
    """
    first = m.root.earlier(_sizes_held)
    if first is None:
        no_match(f"no earlier node is proved to hold the same sizes as {m.root.name}")
    pass_over_if_unread(m.root)
    m.bind("first", first)
    require_sizes_not_fusable(m.root)
    reroute(edit, m.root.output, first.output)
