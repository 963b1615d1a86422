"""Runtimes keep float32 between float16 operations, and a stored result would not."""

from dataclasses import replace

import numpy as np

from passlens.core.dialects.traits import CannotComputeError, Trait, has
from passlens.core.graph import Array, Fact, Kind
from passlens.core.rewrite import NodeView, require

_MAX_ANCESTORS = 64


def require_single_rounding(node: NodeView, result: Array) -> None:
    """Refuse to round a float16 result that is only a step on the way to another constant."""
    if result.dtype != np.float16 or has(node, Trait.MOVES):
        return
    for reader in node.output.readers:
        computes = reader.kind is Kind.OP and (reader.op == "Cast" or not has(reader, Trait.MOVES))
        if computes and _is_fixed(reader):
            require(
                _is_exact(node, result),
                f"storing it as float16 would lose digits that runtimes keep for {reader.name}",
            )
            return


def _is_fixed(node: NodeView) -> bool:
    """Whether none of the nearest ancestors is an input."""
    found = [node]
    for each in found:
        if each.kind is Kind.INPUT or len(found) > _MAX_ANCESTORS:
            return False
        if each.inferred.output(0).data is None:
            found += {value.producer for value in each.inputs if value}.difference(found)
    return True


def _is_exact(node: NodeView, result: Array) -> bool:
    from passlens.core.dialects.onnx.inference.folding import compute

    inputs = [_widened(fact) for fact in node.call.inputs]
    if inputs == node.call.inputs:
        return True
    wanted = Fact.of(np.dtype(np.float32), result.shape)
    try:
        (wide,) = compute(replace(node.call, inputs=inputs), [wanted])
    except CannotComputeError:
        return False
    return wide is not None and np.array_equal(wide, result, equal_nan=True)


def _widened(fact: Fact | None) -> Fact | None:
    if fact is None or fact.dtype != np.float16 or fact.const is None:
        return fact
    return Fact.constant(fact.const.astype(np.float32))
