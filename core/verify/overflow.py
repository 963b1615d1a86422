"""Finds float16 overflow that an engine hides.

An engine may compute a chain of float16 ops in float32 and round only at its end, as onnxruntime's
CPU provider does. A device that stores each tensor in float16 gets infinities there.

So if a float16 tensor of the result is not finite, both sides run again a node at a time. It
differs if that gives NaN or infinity where the original has none, or an error above 12%.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import Array, Fact, Graph, Kind, Node, Value
from passlens.core.inference.facts import Facts
from passlens.core.verify.check import Check
from passlens.core.verify.compare import Agreement, Difference, allowance, compare, is_float
from passlens.core.verify.cutout import cut_out
from passlens.core.verify.engines import Data, Failure
from passlens.core.verify.evaluation import Evaluator, Results

_HALF = np.dtype(np.float16)
_GROSS = 16 * allowance([_HALF])
"""An error that float16's roundings do not explain, even in a deep model."""


@dataclass(frozen=True, slots=True)
class Computation:
    """The tensors that are `wanted` of a graph, and those that it is `given`."""

    graph: Graph
    wanted: Sequence[Value]
    given: Mapping[Value, Results]


def check_overflow(
    evaluator: Evaluator, names: Sequence[str], old: Computation, new: Computation, samples: int
) -> Check | None:
    """The verdict, if `new` overflows and that spoils a result which `old` gets right."""
    if not _has_halves(new) or not (culprits := _overflows(evaluator, new, samples)):
        return None
    earlier = _overflows(evaluator, old, samples)
    strict = replace(evaluator, node_by_node=True)
    before, after = (
        strict.compute(side.graph, side.wanted, side.given.get, samples) for side in (old, new)
    )
    for sample, nodes in sorted(culprits.items()):
        known = {node.label for node in earlier.get(sample, ())}
        node = next((node for node in nodes if node.label not in known), nodes[0])
        for name, was, now in zip(names, before, after, strict=True):
            if found := _damage(was[sample], now[sample], both_overflow=node.label in known):
                reason = f'{node.label} ({node.op}) overflows float16, and "{name}" {found.what}'
                return Check(Agreement.DIFFERS, reason, name, found, sample, overflow=node.label)
    return None


def _has_halves(side: Computation) -> bool:
    graph = side.graph
    if any(_is_half(data) for results in side.given.values() for data in results):
        return True
    if any(node.data.dtype == _HALF for node in graph if node.data is not None):
        return True
    ops = graph.of_kind(Kind.OP)
    casts = [node.id for node in ops if node.outputs and node.op in hints(node).conversions]
    if not casts:
        return False
    # Cut out, so that nothing above them has to be inferred.
    facts = Facts(cut_out(graph, casts, [], lambda value: Fact()).graph)
    return any(facts(Value(node)).dtype == _HALF for node in casts)


def _overflows(evaluator: Evaluator, side: Computation, samples: int) -> dict[int, list[Node]]:
    """For each sample, the nodes that turn finite numbers into a float16 infinity or NaN."""
    graph = side.graph
    found: dict[int, list[Node]] = {}
    spoilt = {
        (value, sample)
        for value, results in side.given.items()
        for sample, data in enumerate(results)
        if _is_half(data) and not _is_finite(data)
    }

    def look(value: Value, results: Results) -> None:
        for sample, data in enumerate(results):
            if not _is_half(data) or _is_finite(data):
                continue
            spoilt.add((value, sample))
            if not any((source, sample) in spoilt for source in graph.inputs(value.node)):
                found.setdefault(sample, []).append(graph[value.node])

    evaluator.compute(graph, side.wanted, side.given.get, samples, look)
    return found


def _damage(was: Data | Failure, now: Data | Failure, *, both_overflow: bool) -> Difference | None:
    if not isinstance(was, np.ndarray) or not isinstance(now, np.ndarray) or was.shape != now.shape:
        return None
    if is_float(was.dtype) and is_float(now.dtype):
        # What the original lost is not the result's fault, whatever the result has there.
        with np.errstate(over="ignore"):
            now = np.where(np.isfinite(was), now.astype(was.dtype), was)
    found = compare(was, now, _GROSS)
    is_spoilt = found.structural if both_overflow else found.agreement is Agreement.DIFFERS
    return found if is_spoilt else None


def _is_half(data: Data | Failure) -> TypeGuard[Array]:
    return isinstance(data, np.ndarray) and data.dtype == _HALF


def _is_finite(data: Array) -> bool:
    return bool(np.isfinite(data).all())
