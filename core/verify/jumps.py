"""Compares two graphs between their quantisers and other step functions.

A rounding can tip a value over a step, and what follows is then off by far more than a rounding.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import Graph, Kind, Node, Value
from passlens.core.inference.facts import Facts
from passlens.core.verify.check import Check, dtypes_in, judge
from passlens.core.verify.compare import Agreement, allowance, are_few, is_float
from passlens.core.verify.dependence import follows_data
from passlens.core.verify.evaluation import Results

Run = Callable[[Graph, Sequence[Value], Mapping[Value, Results]], list[Results]]
"""Computes tensors of a graph from the model's inputs and the tensors that it is given."""


def compare_between_steps(
    graphs: tuple[Graph, Graph],
    nudged: Graph,
    outputs: Mapping[str, tuple[Value, Value]],
    run: Run,
    allowed: float,
) -> Check | None:
    """Give each step function of the second graph the results that it had in the first.

    It is rounding if what enters each, and the outputs, then agree, and few values were tipped.
    `nudged` is the first graph with its weights moved by one float step.
    """
    before, after = graphs
    facts = Facts(before)
    steps = [n for n in before if _is_step(before, facts, n) and _is_kept(before, after, n)]
    if not steps:
        return None
    made = [Value(node.id, port) for node in steps for port in range(len(node.outputs))]
    made = [value for value in made if any(before.readers(value)) and any(after.readers(value))]
    pairs = [
        (old, new)
        for node in steps
        for old, new in zip(before.inputs(node.id), after.inputs(node.id), strict=True)
        if old and new
    ]
    names = [*(before.tensor_name(old) for old, _ in pairs), *outputs]
    olds, news = zip(*pairs, *outputs.values(), strict=True)
    results = run(before, [*made, *olds], {})
    pinned, was = dict(zip(made, results, strict=False)), results[len(made) :]
    now, noise = run(after, news, pinned), run(nudged, olds, pinned)
    for name, first, second, moved in zip(names, was, now, noise, strict=True):
        limit = max(allowed, allowance(dtypes_in([first])))
        if not judge([name], [first], [second], limit, [[moved]], settled=lambda at: True).passed:
            return None
    entering, tipped = dict(zip(news, now, strict=True)), list[Value]()
    for value in made:
        given = {v: entering[v] for v in after.inputs(value.node) if v}
        limit = max(allowed, allowance(dtypes_in([*given.values(), pinned[value]])))
        for old, new in zip(pinned[value], run(after, [value], given)[0], strict=True):
            if not isinstance(old, np.ndarray):
                continue
            if not isinstance(new, np.ndarray) or old.shape != new.shape:
                return None
            same = old == new
            if is_float(old.dtype):
                same = np.isclose(old.astype(float), new.astype(float), limit, 0, equal_nan=True)
            if count := old.size - int(np.count_nonzero(same)):
                if not are_few(count, old.size, limit):
                    return None
                tipped.append(value)
    if not tipped:
        return None
    node = before[tipped[0].node]
    reason = f"a rounding tips a few values over a step of {node.label} ({node.op})"
    check = Check(Agreement.ROUNDING, reason, before.tensor_name(tipped[0]))
    rounded = replace(check.difference, agreement=Agreement.ROUNDING, error=allowed)
    return replace(check, difference=rounded)


def _is_step(graph: Graph, facts: Facts, node: Node) -> bool:
    ops = hints(node)
    if (
        node.kind is not Kind.OP
        or node.scope
        or node.op in ops.read_sizes
        or graph.owned_by(node.id)
    ):
        return False
    sources = [value for value in graph.inputs(node.id) if value]
    if not (node.op in ops.steps or node.op.startswith(ops.step_families)):
        read = facts(sources[0]).dtype if sources else None
        given = (facts(Value(node.id, port)).dtype for port in range(len(node.outputs)))
        if read is None or not is_float(read):
            return False
        if not any(
            t is not None and (not is_float(t) or t.itemsize < read.itemsize) for t in given
        ):
            return False
    return any(follows_data(graph, value) for value in sources)


def _is_kept(before: Graph, after: Graph, node: Node) -> bool:
    if node.id not in after:
        return False
    new = after[node.id]
    ports = [[value is None for value in graph.inputs(node.id)] for graph in (before, after)]
    same = (node.full_op, node.version, node.attrs) == (new.full_op, new.version, new.attrs)
    return same and ports[0] == ports[1] and len(node.outputs) == len(new.outputs)
