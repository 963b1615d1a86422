from passlens.core.dialects.traits import Trait, definition
from passlens.core.passes.cleaning.bypassing import data_of, proved_shape, remove_noop
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, op, rule


def permutation(transpose: NodeView) -> tuple[int, ...] | None:
    """The order of a Transpose's axes, if it is known and valid. By default they are reversed."""
    order, rank = definition(transpose).order.numbers(transpose), data_of(transpose).rank
    if order is None:
        return None
    if not order:
        shape = proved_shape(data_of(transpose))
        rank = None if shape is None else len(shape)
        return None if rank is None else tuple(reversed(range(rank)))
    valid = sorted(order) == list(range(len(order))) and rank in (None, len(order))
    return order if valid else None


@rule(
    op(Trait.TRANSPOSE, role="transpose"),
    example="""g (float[2,3] x) => (float[2,3] y)
        { same = Transpose<perm = [0, 1]>(x) y = Relu(same) }""",
)
def remove_noop_transpose(m: Match, edit: Edit) -> None:
    """A Transpose that leaves every axis in place, or only swaps axes of size 1, does nothing.

    Keeping the shape is not enough: transposing a square matrix changes it.
    """
    source, order = data_of(m.root), permutation(m.root)
    if order is None:
        no_match(f"the order of the axes of {m.root.name} is not known")
    for axis, taken in enumerate(order):
        if axis != taken and not _is_one(source, taken):
            no_match(f"{m.root.name} moves axis {taken}")
    remove_noop(edit, m.root, source)


def _is_one(source: ValueView, axis: int) -> bool:
    if source.shape is None or source.shape[axis] != 1:
        return False
    return (proved_shape(source) or ())[axis : axis + 1] == (1,)
