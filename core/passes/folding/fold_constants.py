import math
from collections.abc import Sequence

from passlens.core.dialects.traits import (
    CannotComputeError,
    Trait,
    has,
    ops_of,
    vetoers,
)
from passlens.core.graph import Array, Kind
from passlens.core.passes.cleaning.bypassing import (
    is_pure,
    pass_over_if_unread,
)
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.rewrite import (
    Edit,
    GraphView,
    Match,
    NodeView,
    op,
    refuse,
    require,
    rule,
)

MAX_GROWTH = 16 * 1024
"""How many bytes larger than its inputs a folded constant may be."""

MAX_TOTAL_GROWTH = 32 * 1024
"""How many bytes a small model may gain in all. A large one may gain a hundredth of its weights."""

_NODE_BYTES = 128  # about what a node takes in a file, so a fold that adds no more is free

_EXACT = (
    Trait.MOVES | Trait.ADD | Trait.SUBTRACT | Trait.MULTIPLY
)  # every library rounds them alike


def _reads_only_constants(node: NodeView) -> bool:
    return all(v.producer.kind is Kind.CONSTANT for v in node.inputs if v) and any(node.inputs)


@rule(
    op("*", role="folded", where=_reads_only_constants),
    example="""g (float[2] x) => (float[2] y) <float[2] variance = {4, 9}> {
        deviation = Sqrt(variance)
        y = Div(x, deviation) }""",
)
def fold_constants(m: Match, edit: Edit) -> None:
    """An operation on constants is computed now, and its result stored.

    It refuses to add more than 16 KB at once, or to let the weights grow by more than 32 KB or 1%
    in all, whichever is more. It keeps quantisation nodes. An input with a default value is no
    constant, since a caller may replace it. It does not round a float16 result that another
    constant is computed from, because runtimes keep more digits in between.

    ONNX is computed by onnxruntime. Other dialects are computed in numpy, so it refuses where a
    last bit could tip a nearby rounding or comparison. Compressed weights in IR stay compressed.
    """

    node = m.root
    pass_over_if_unread(node)
    require(is_pure(node), f"{node.op} is not known to give the same result on every run")
    require(not has(node, Trait.QUANTISES), "folding it would undo or bake in the quantisation")
    inputs = [value for value in node.inputs if value]
    for value in inputs:
        require(value.fact.data is not None, f'the data of "{value.name}" cannot be read')
    require(not node.inferred.error, f"it cannot run: {node.inferred.error}")
    for each in (node, *(value.producer for value in inputs)):
        require(not each.control_inputs, f"{each.name} waits on a control edge")
    for ops in vetoers(node):
        ops.check_fold(node)
    results = [output.fact for output in node.outputs]
    require(not any(fact.container for fact in results), "its result is not a tensor")
    # A constant that others read stays, so folding would store its data a second time.
    freed = {value for value in inputs if value.other_reader(node) is None}
    saved = sum(value.fact.data.nbytes for value in freed if value.fact.data)
    expected = sum(
        math.prod(fact.shape.static or ()) * fact.dtype.itemsize
        for fact in results
        if fact.shape is not None and fact.dtype is not None
    )
    _require_small(m.graph, expected - saved)
    try:
        values = ops_of(node).compute(node)
    except CannotComputeError as error:
        refuse(str(error))
    _require_small(m.graph, sum(_bytes(value) for value in values if value is not None) - saved)
    if not ops_of(node).computes_exactly:
        _require_same_rounding(node, values)
    if len(values) == 1 and values[0] is not None:
        ops_of(node).check_folded(node, values[0])
        edit.substitute(node, edit.constant(values[0]))
        return
    for output, result in zip(node.outputs, values, strict=True):
        if result is not None:
            edit.replace_uses(output, edit.constant(result))


def _require_same_rounding(node: NodeView, results: Sequence[Array | None]) -> None:
    for output, result in zip(node.outputs, results, strict=True):
        if result is None or result.dtype.kind in "biuO":
            continue
        require(
            result.dtype.itemsize >= 4 or has(node, Trait.MOVES),
            f"storing it as {result.dtype} would lose digits that the runtime may keep",
        )
        if not has(node, _EXACT):
            require_rounding_is_harmless(output)


def _bytes(array: Array) -> int:
    return array.nbytes + (sum(map(len, array.flat)) if array.dtype == object else 0)


def _require_small(graph: GraphView, growth: int) -> None:
    if growth <= _NODE_BYTES:
        return
    require(growth <= MAX_GROWTH, f"storing the result would add {growth // 1024:,} KB to the file")
    budget = max(MAX_TOTAL_GROWTH, graph.original_weight_bytes // 100)
    require(
        graph.growth + growth <= budget,
        f"with this result, the weights would have grown by over {budget // 1024:,} KB in all",
    )
