from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, rule


def permutation(transpose: NodeView) -> tuple[int, ...] | None:
    """The order of a Transpose's axes, if it is known and valid. By default they are reversed."""
    order, rank = transpose.attr_ints("perm"), transpose.input().rank
    if not order:
        return None if rank is None else tuple(reversed(range(rank)))
    valid = sorted(order) == list(range(len(order))) and rank in (None, len(order))
    return order if valid else None


@rule(
    op("Transpose", role="transpose"),
    formats=["onnx"],
    example="""g (float[2,3] x) => (float[2,3] y)
        { same = Transpose<perm = [0, 1]>(x) y = Relu(same) }""",
)
def remove_noop_transpose(m: Match, edit: Edit) -> None:
    """A Transpose that leaves every axis in place, or only swaps axes of size 1, does nothing.

    Keeping the shape is not enough: transposing a square matrix changes it.
    """
    source, order = m.root.input(), permutation(m.root)
    if order is None:
        no_match(f"the order of the axes of {m.root.name} is not known")
    for axis, taken in enumerate(order):
        if axis != taken and (source.shape is None or source.shape[taken] != 1):
            no_match(f"{m.root.name} moves axis {taken}")
    bypass(edit, m.root, source)
