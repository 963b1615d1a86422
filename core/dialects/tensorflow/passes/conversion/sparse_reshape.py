import math
from typing import NoReturn

from passlens.core.advice import go_on_without
from passlens.core.rewrite import Edit, Match, NodeView, fail, op, rule, show


@rule(
    op("SparseReshape", role="reshape"),
    phase="middle",
    before=["middle-finish"],
    formats=["tensorflow"],
)
def sparse_reshape(m: Match, edit: Edit) -> None:
    """A SparseReshape to the shape that it already has goes, and its readers take its inputs.

    The node has two outputs, the indices and the shape, and either may be unused. A -1 in the new
    shape is worked out from the element count.

    Any other SparseReshape is an error, because a converter with no such operation cannot go on.
    The graph stays as it was, and may well be valid.
    """
    node: NodeView = m.reshape
    indices, shape = node.input(0), node.input(1)
    before = shape.ints
    if before is None:
        _cannot_remove(node, f'its input shape "{shape.name}" is unknown until the model runs')
    after = node.inferred.output(1).ints or _new_shape(node, math.prod(before))
    if after != before:
        _cannot_remove(
            node, f"its input shape {show(before)} and its output shape {show(after)} differ"
        )
    for output, source in zip(node.outputs, (indices, shape), strict=False):
        edit.replace_uses(output, source)
    if not node.is_read:
        edit.remove(node)


def _new_shape(node: NodeView, count: int) -> tuple[int, ...]:
    wanted = node.input(2)
    sizes = wanted.ints
    if sizes is None:
        _cannot_remove(node, f'its output shape "{wanted.name}" is unknown until the model runs')
    if -1 not in sizes:
        return sizes
    others = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) > 1 or others <= 0 or count % others:
        _cannot_remove(
            node, f"its output shape is unknown, as {count} elements do not settle {show(sizes)}"
        )
    return tuple(count // others if size == -1 else size for size in sizes)


def _cannot_remove(node: NodeView, cause: str) -> NoReturn:
    fail(
        f"{node.name} cannot be removed: {cause}. The model may still be valid; "
        f"{go_on_without('sparse-reshape')}"
    )
