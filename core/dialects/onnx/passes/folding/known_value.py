from passlens.core.dialects.onnx.passes.folding.size_ops import SIZE_OPS
from passlens.core.dialects.onnx.passes.folding.untaken import require_no_failure_ahead
from passlens.core.dialects.onnx.passes.fusable import require_sizes_not_fusable
from passlens.core.graph import Kind
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.passes.cleaning.bypassing import pass_over_if_unread
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, rule


def _is_known(node: NodeView) -> bool:
    data = node.inferred.output(0).data
    return data is not None and data.size <= MAX_ELEMENTS and len(node.outputs) == 1


@rule(
    op(SIZE_OPS, role="known", where=_is_known),
    formats=["onnx"],
    example="""g (float[N,8] x) => (int64 width) <int64 one = {1}> {
        shape = Shape(x)
        width = Gather(shape, one) }""",
)
def fold_known_value(m: Match, edit: Edit) -> None:
    """A value that follows from the shapes alone becomes a constant.

    One fixed size of a tensor is known even if its other sizes are dynamic. Those stay dynamic.

    It leaves the sizes by which onnxruntime finds attention's scale and an embedding layer.
    """
    node = m.root
    pass_over_if_unread(node)
    if all(value.producer.kind is Kind.CONSTANT for value in node.inputs if value):
        no_match(f"{node.name} reads only constants, which is a case for fold-constants")
    require_no_failure_ahead(node)
    require_sizes_not_fusable(node)
    data = node.output.fact.data
    assert data is not None
    edit.substitute(node, edit.constant(data))
