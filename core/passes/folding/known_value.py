from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, ops_of, vetoers
from passlens.core.graph import Kind
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.passes.cleaning.bypassing import pass_over_if_unread
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, refuse, rule


def _is_known(node: NodeView) -> bool:
    data = node.inferred.output(0).data
    return data is not None and data.size <= MAX_ELEMENTS and len(node.outputs) == 1


@rule(
    op(Trait.SIZES, role="known", where=_is_known),
    formats=GRAPH_FORMATS,
    example="""g (float[N,8] x) => (int64 width) <int64 one = {1}> {
        shape = Shape(x)
        width = Gather(shape, one) }""",
)
def fold_known_value(m: Match, edit: Edit) -> None:
    """A value that follows from the shapes alone becomes a constant.

    One fixed size of a tensor is known even if its other sizes are dynamic. Those stay dynamic.

    In ONNX it leaves the sizes by which onnxruntime finds attention's scale and an embedding layer.
    """
    node = m.root
    pass_over_if_unread(node)
    if all(value.producer.kind is Kind.CONSTANT for value in node.inputs if value):
        no_match(f"{node.name} reads only constants, which is a case for fold-constants")
    for ops in vetoers(node):
        ops.check_known(node)
    data = ops_of(node).proved(node.output).data
    if data is None:
        refuse("its value follows from sizes that the file only states")
    edit.substitute(node, edit.constant(data))


def require_values_from_sizes(node: NodeView) -> None:
    """For dialects whose inference also computes with weights, which `fold-constants` judges."""
    if all(value.fact.data is not None for value in node.inputs if value):
        no_match(f"{node.name} reads only known values, which is a case for fold-constants")
