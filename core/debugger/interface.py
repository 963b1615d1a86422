"""Changes to how a model is fed: its layout and the shapes of its inputs."""

from collections.abc import Sequence
from dataclasses import replace

from passlens.core.editing.interface import size_of
from passlens.core.editing.review import review
from passlens.core.errors import UsageError
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Delta, Graph, Layout, Shape
from passlens.core.graph.dims import symbol
from passlens.core.graph.ends import find_input
from passlens.core.rewrite.workspace import Workspace


def layout_delta(graph: Graph, layout: str) -> Delta:
    if layout.upper() not in list(Layout):
        raise UsageError(f'the layout must be NCHW or NHWC, not "{layout}"')
    info = replace(graph.info, layout=Layout(layout.upper()))
    return Delta(info=None if info == graph.info else (graph.info, info))


def shape_delta(graph: Graph, name: str, sizes: Sequence[int | str]) -> Delta:
    """Set an input's shape. A size of -1 stays as it is if it is symbolic, and is freed if not."""
    node = find_input(graph, name)
    stated = node.outputs[0].stated or NOTHING_KNOWN
    if stated.shape is not None and len(stated.shape) != len(sizes):
        given = Shape(symbol(size) if isinstance(size, str) else size for size in sizes)
        raise UsageError(f'input "{name}" is {stated.shape}, so it cannot be {given}')
    old = stated.shape or (UNKNOWN,) * len(sizes)
    shape = Shape(size_of(size, was) for size, was in zip(sizes, old, strict=True))
    output = replace(node.outputs[0], stated=replace(stated, shape=shape))
    changed = replace(node, outputs=(output, *node.outputs[1:]))
    return Delta(changed=((node, changed),) if changed != node else ())


def with_stated_shapes(graph: Graph, delta: Delta) -> Delta:
    """A new name or size also makes the shapes that the file states below it stale."""
    stated = ((old.outputs[0].stated, new.outputs[0].stated) for old, new in delta.changed)
    contradicts = any(
        was != size and (isinstance(was, int) or not isinstance(size, int))
        for old, new in stated
        if old and new
        for was, size in zip(old.shape or (), new.shape or (), strict=False)
    )
    return review(Workspace(graph.fork()), delta).delta if contradicts else delta
