from __future__ import annotations

from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, has, ops_of
from passlens.core.passes.cleaning.noop_transpose import permutation
from passlens.core.passes.folding.fold_constants import MAX_GROWTH
from passlens.core.passes.founding.conversion import public_attrs
from passlens.core.passes.fusion.checks import require_private
from passlens.core.passes.fusion.layer import require_plain_broadcast
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    known,
    no_match,
    op,
    require,
    rule,
)

_MAX_NODES = 16


def _follows_elementwise_op(transpose: NodeView) -> bool:
    source = transpose.optional_input(0)
    return source is not None and has(source.producer, Trait.PER_ELEMENT)


@rule(
    op(Trait.TRANSPOSE, role="last", where=_follows_elementwise_op),
    formats=GRAPH_FORMATS,
    example="""g (float[1,2,4,4] x) => (float[1,2,4,4] y) {
        there = Transpose<perm = [0, 2, 3, 1]>(x)
        active = Elu(there)
        y = Transpose<perm = [0, 3, 1, 2]>(active) }""",
)
def cancel_transposes(m: Match, edit: Edit) -> None:
    """Transposes that undo each other go, if only elementwise operations lie between them.

    Up to 16 operations may lie between. Each of their operands must come through such a Transpose,
    or be a scalar, or be a constant, which is then transposed instead. The first Transposes stay
    for any other readers. It refuses if anything else reads a result in between.
    """
    order = known(permutation(m.last), f"the order of the axes of {m.last.name} is not known")
    between, firsts = _region(m.last, order)
    ops_of(m.last).check_reordering(m.last)
    for first in firsts:
        ops_of(first).check_merge(first)
    require_private(m.last, *between)
    for node in between:
        require_plain_broadcast(node)
        require(not node.inferred.error, f"{node.name} cannot run: {node.inferred.error}")
    for role, nodes in (("first", firsts), ("between", between)):
        for number, node in enumerate(nodes, start=1):
            m.bind(f"{role}_{number}", node)
    moved = {first.output: first.input() for first in firsts}

    def move(tensor: ValueView) -> ValueView:
        if tensor not in moved:
            node = tensor.producer
            if node in between:
                inputs = [source and move(source) for source in node.inputs]
                moved[tensor] = edit.add(
                    node.op, *inputs, opset=node.version, **public_attrs(node)
                ).output
            else:
                moved[tensor] = _transposed_operand(edit, tensor, order, between)
        return moved[tensor]

    edit.substitute(m.last, move(m.last.input()))


def _region(last: NodeView, order: tuple[int, ...]) -> tuple[list[NodeView], list[NodeView]]:
    """The elementwise operations before a Transpose, and the Transposes that it undoes."""
    between, firsts = [last.input().producer], list[NodeView]()
    for node in between:
        for tensor in filter(None, node.inputs):
            source = tensor.producer
            if tensor.rank == 0 or tensor.fact.data is not None or source in (*between, *firsts):
                continue
            if has(source, Trait.PER_ELEMENT) and len(between) < _MAX_NODES:
                between.append(source)
            elif has(source, Trait.TRANSPOSE) and _undoes(order, permutation(source)):
                firsts.append(source)
            else:
                no_match(f'"{tensor.name}" does not come from a Transpose that {last.name} undoes')
    if not firsts:
        no_match(f"no Transpose comes before {last.name}")
    return between, firsts


def _undoes(second: tuple[int, ...], first: tuple[int, ...] | None) -> bool:
    if first is None or len(first) != len(second):
        return False
    return [first[axis] for axis in second] == sorted(second)


def _transposed_operand(
    edit: Edit, tensor: ValueView, order: tuple[int, ...], readers: list[NodeView]
) -> ValueView:
    data = tensor.fact.data
    if data is None:
        return tensor  # a scalar
    require(len(data.shape) <= len(order), f'"{tensor.name}" has more axes than the Transposes')
    if data.size == 1:
        return tensor
    require(
        data.nbytes <= MAX_GROWTH or tensor.other_reader(*readers) is None,
        f'others read "{tensor.name}", which is too large to store twice',
    )
    ops_of(readers[0]).check_rewritten(tensor)
    padded = data.array.reshape((1,) * (len(order) - len(data.shape)) + data.shape)
    return edit.constant(padded.transpose(order).copy())
