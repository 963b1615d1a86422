"""What a Reshape's target means when sizes may be 0."""

from passlens.core.graph import Dim
from passlens.core.graph.dims import is_positive
from passlens.core.rewrite import NodeView, ValueView


def target_fits(reshape: NodeView, source: ValueView) -> bool:
    """Whether the target would give the same shape if the Reshape read `source` instead."""
    if reshape.attr("allowzero"):
        return True
    old, new, target = reshape.input(0).shape, source.shape, reshape.input(1)
    if target.elements is not None:
        sizes = enumerate(target.elements)
        copying = [axis for axis, size in sizes if size == 0 or not isinstance(size, int)]
    elif reshape.output.rank is not None:
        copying = list(range(reshape.output.rank))
    else:
        return False
    if old is None or new is None:
        return not copying
    # A 0 beyond the input's last axis is an error, so a model that runs has none there.
    return all(old[axis : axis + 1] in ((), new[axis : axis + 1]) for axis in copying)


def has_certain_shape(node: NodeView) -> bool:
    """Whether the inferred shape also holds when a computed size in the target turns out 0."""
    if node.op != "Reshape" or node.attr("allowzero"):
        return True
    target, shape = node.input(1).elements or (), node.input(0).shape
    if shape is not None and all(
        isinstance(size, int) or shape[axis : axis + 1] in ((), (size,))
        for axis, size in enumerate(target)
    ):
        return True
    # The number of elements settles a single open size.
    opened = sum(not is_positive(size) for size in target)
    return opened <= 1 or all(isinstance(size, int) for size in target)


def nonzero_sizes(node: NodeView) -> set[Dim]:
    """The sizes beside a -1, which cannot be 0 in a model that runs."""
    if node.op != "Reshape":
        return set()
    target, shape = node.input(1).elements, node.output.shape
    if target is None or shape is None or -1 not in target:
        return set()
    return {size for size, asked in zip(shape, target, strict=True) if asked != -1}
