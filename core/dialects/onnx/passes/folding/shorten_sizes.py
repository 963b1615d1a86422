from collections.abc import Sequence
from itertools import groupby

import numpy as np

from passlens.core.dialects.onnx.passes.folding.size_ops import SIZE_OPS
from passlens.core.dialects.onnx.passes.fusable import require_sizes_not_fusable
from passlens.core.graph import Dim
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, op, rule

_MAX_SOURCES = 24


def _holds_sizes(value: ValueView) -> bool:
    return value.fact.symbolic is not None


def _ends_a_chain(node: NodeView) -> bool:
    return (
        len(node.outputs) == 1
        and _holds_sizes(node.output)
        and any(_holds_sizes(value) for value in node.inputs if value)
    )


@rule(
    op(SIZE_OPS, role="last", where=_ends_a_chain),
    formats=["onnx"],
    example="""g (float[N,M] x) => (int64[1] y) <int64 one = {1}, int64[1] axes = {0}> {
        shape = Shape(x)
        size = Gather(shape, one)
        y = Unsqueeze(size, axes) }""",
)
def shorten_sizes(m: Match, edit: Edit) -> None:
    """Several nodes that only pick and arrange sizes become one Gather or one Concat.

    It applies only where that saves a node, so not if others need the steps in between.

    It leaves the sizes by which onnxruntime finds attention's scale and an embedding layer.
    """
    node, result = m.root, m.root.output
    wanted = result.elements or ()
    sources = _sources(node)
    lists = [value for value in sources if value.rank == 1 and value.dtype == result.dtype]
    for source in lists:
        held = source.elements or ()
        if set(wanted) <= set(held) and _saves_a_node(node, sources, [source]):
            require_sizes_not_fusable(node)
            indices = np.reshape([held.index(size) for size in wanted], _static(result))
            edit.replace(node, "Gather", source, edit.constant(indices, np.int64))
            return
    pieces = _pieces(wanted, lists) if result.rank == 1 else None
    kept = [piece for piece in pieces or () if isinstance(piece, ValueView)]
    if pieces is None or not _saves_a_node(node, sources, kept):
        no_match(f"there is no shorter way to the sizes that {node.name} holds")
    require_sizes_not_fusable(node)
    inputs: list[ValueView] = []
    for is_number, run in groupby(pieces, lambda piece: isinstance(piece, int)):
        items = list(run)
        tensors = [item for item in items if isinstance(item, ValueView)]
        inputs += [edit.constant(np.array(items, result.dtype))] if is_number else tensors
    edit.replace(node, "Concat", *inputs, axis=0)


def _static(value: ValueView) -> tuple[int, ...]:
    return (value.shape and value.shape.static) or ()


def _sources(node: NodeView) -> list[ValueView]:
    """The nearby tensors of sizes that the node is computed from, the farthest first."""
    found = [node.output]
    for value in found:
        for source in value.producer.inputs:
            if len(found) <= _MAX_SOURCES and source and _holds_sizes(source):
                found += [] if source in found else [source]
    return found[:0:-1]


def _pieces(wanted: tuple[Dim, ...], lists: Sequence[ValueView]) -> list[ValueView | int] | None:
    """Numbers and whole lists that, end to end, hold the sizes wanted."""
    pieces: list[ValueView | int] = []
    while wanted:
        fitting = (v for v in lists if wanted[: len(v.elements or ())] == v.elements)
        piece = wanted[0] if isinstance(wanted[0], int) else next(fitting, None)
        if piece is None:
            return None
        pieces.append(piece)
        wanted = wanted[1 if isinstance(piece, int) else len(piece.elements or ()) :]
    return pieces


def _saves_a_node(node: NodeView, sources: Sequence[ValueView], kept: Sequence[ValueView]) -> bool:
    """Whether one of the node's inputs would be left unread."""
    return any(
        value in sources and value not in kept and value.other_reader(node) is None
        for value in node.inputs
        if value
    )
