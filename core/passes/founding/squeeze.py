from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.inference.squeeze import Squeezed, Undecided
from passlens.core.passes.founding.conversion import conversion_of
from passlens.core.rewrite import Edit, Match, NodeView, fail, op, refuse, require, rule, show


@rule(
    op("Squeeze", role="squeeze"),
    phase="middle",
    formats=GRAPH_FORMATS,
    example="""g (float[N,8,1,1] x) => (float[N,8] y) <int64[2] axes = {2, 3}> {
        y = Squeeze(x, axes)
    }""",
)
def squeeze(m: Match, edit: Edit) -> None:
    """A Squeeze of exactly the height and width becomes a Reshape to [0,-1].

    Classifiers end so, after a global pooling. The 0 copies the batch size and the -1 takes the
    channels, so the Reshape is right in either layout and for any batch. Which axes are spatial
    depends on the graph's layout; at rank 5 the depth must go too.

    It refuses any other Squeeze, even one that removes as many axes.
    """
    node: NodeView = m.squeeze
    image, found = node.input(0), _squeezed(node)
    require(
        found.spatial_axes,
        f"the input {image.shape} has rank {image.rank}; a spatial squeeze needs rank 4 or 5",
    )
    require(
        found.spatial,
        f"it squeezes axes {show(found.axes)} of {image.shape}, "
        f"but the spatial axes in {found.layout} are {show(found.spatial_axes)}",
    )
    require(found.shape[0] != 0, "the batch is empty, so the -1 in [0,-1] could be any size")
    conversion_of(node).flatten(edit, node)


def _squeezed(node: NodeView) -> Squeezed:
    inferred = node.inferred
    if inferred.error:
        fail(f"{node.name}: {inferred.error}")
    if isinstance(inferred.detail, Undecided):
        refuse(inferred.detail.reason)
    if not isinstance(inferred.detail, Squeezed):
        refuse(dict(inferred.notes).get("note", "it is not known which axes go"))
    return inferred.detail
