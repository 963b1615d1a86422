import math

from passlens.core.graph import Kind
from passlens.core.passes.onnx.guards import is_pure
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, refuse, require, rule

MAX_GROWTH = 16 * 1024
"""How many bytes larger than its inputs a folded constant may be."""

_QUANTISATION = frozenset({"DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"})


def _reads_only_constants(node: NodeView) -> bool:
    return all(v.producer.kind is Kind.CONSTANT for v in node.inputs if v) and any(node.inputs)


@rule(op("*", role="folded", where=_reads_only_constants), formats=["onnx"])
def fold_constants(m: Match, edit: Edit) -> None:
    """An operation on constants is computed now, and its result stored.

    It refuses to grow the file by more than 16 KB a node, and keeps quantisation nodes. An input
    with a default value is no constant, since a caller may replace it.
    """
    from passlens.core.ops.onnx.folding import CannotComputeError, compute

    node = m.root
    if not node.is_read:
        no_match(f"nothing reads {node.name}")
    require(is_pure(node), f"{node.op} is not known to give the same result on every run")
    require(node.op not in _QUANTISATION, "folding it would undo or bake in the quantisation")
    inputs = [value for value in node.inputs if value]
    for value in inputs:
        require(value.fact.data is not None, f'the data of "{value.name}" cannot be read')
    require(not node.inferred.error, f"it cannot run: {node.inferred.error}")
    results = [output.fact for output in node.outputs]
    require(not any(fact.container for fact in results), "its result is not a tensor")
    # A constant that others read stays, so folding would store its data a second time.
    freed = {value for value in inputs if value.other_reader(node) is None}
    allowed = MAX_GROWTH + sum(value.fact.data.nbytes for value in freed if value.fact.data)
    expected = sum(
        math.prod(fact.shape.static or ()) * fact.dtype.itemsize
        for fact in results
        if fact.shape is not None and fact.dtype is not None
    )
    _require_small(expected, allowed)
    try:
        values = compute(node.call, results)
    except CannotComputeError as error:
        refuse(str(error))
    _require_small(sum(value.nbytes for value in values if value is not None), allowed)
    if len(values) == 1 and values[0] is not None:
        edit.substitute(node, edit.constant(values[0]))
        return
    for output, result in zip(node.outputs, values, strict=True):
        if result is not None:
            edit.replace_uses(output, edit.constant(result))


def _require_small(size: int, allowed: int) -> None:
    growth = (size - allowed + MAX_GROWTH) // 1024
    require(size <= allowed, f"storing the result would add {growth:,} KB to the file")
