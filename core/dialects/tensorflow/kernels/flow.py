"""Runs nodes among which are TensorFlow 1's branches and loops.

A tensor on a branch that is not taken is dead, and so is all that needs it, up to a Merge. The
nodes of a loop give their values of the first iteration. Only an Exit runs the loop to its end.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from passlens.core.dialects.tensorflow import loops
from passlens.core.dialects.tensorflow.kernels.calls import ENDLESS
from passlens.core.graph import Array, Graph, Kind, Node, Value
from passlens.core.limits import MAX_BODY_DEPTH, MAX_ITERATIONS
from passlens.core.verify.engines.machine import Machine
from passlens.core.verify.engines.results import Cause, Data

_HANDED_ON = loops.ENTERS | {"LoopCond", "NextIteration", "RefNextIteration"}
GATES = _HANDED_ON | loops.EXITS | loops.MERGES | loops.SWITCHES

_Results = Sequence[Data] | None
"""None for a node that is dead. None within it is a Switch's dead side."""


def run_flow(graph: Graph, nodes: Sequence[Node], machine: Machine) -> dict[Value, Data]:
    """Every live tensor. `nodes` are in topological order."""
    results = _Flow(graph, nodes, machine).sweep(nodes, {}, 0)
    return {
        Value(node, port): data
        for node, outputs in results.items()
        for port, data in enumerate(outputs or ())
    }


def _value(results: Mapping[int, _Results], value: Value | None) -> Data:
    outputs = results.get(value.node) if value else None
    return outputs[value.port] if value and outputs else None


class _Flow:
    def __init__(self, graph: Graph, nodes: Sequence[Node], machine: Machine) -> None:
        self._graph, self._machine = graph, machine
        self._places = {node.id: at for at, node in enumerate(nodes)}

    def sweep(
        self, nodes: Sequence[Node], given: Mapping[int, _Results], depth: int
    ) -> dict[int, _Results]:
        graph, results = self._graph, dict(given)
        among = {node.id for node in nodes}
        # The Exits of a loop wait for all of its Enters, so some nodes take another turn.
        while waiting := [node for node in nodes if node.id not in results]:
            known = len(results)
            for node in waiting:
                sources = (n for n in graph.predecessors(node.id) if not graph[n].closes_loop)
                if node.id in results or not all(n in results for n in sources):
                    continue
                if node.op in loops.EXITS:
                    exits = among.intersection(loops.exits_beside(graph, node))
                    results.update(self._loop(exits, results, depth + 1))
                else:
                    results[node.id] = self._node(node, results)
            if len(results) == known:
                self._machine.fail(Cause.UNSUPPORTED, f"{waiting[0].label} is part of a cycle")
        return results

    def _node(self, node: Node, results: Mapping[int, _Results]) -> _Results:
        graph = self._graph
        values = [value for value in graph.inputs(node.id) if value]
        for source, port in values:
            if 0 < len(results.get(source) or ()) <= port:
                self._machine.fail(
                    Cause.UNSUPPORTED, f"{graph[source].op} defines no output {port}"
                )
        inputs = [_value(results, value) for value in values]
        if node.op in loops.MERGES:
            live = (at for at, data in enumerate(inputs) if data is not None)
            at = next(live, None)
            return None if at is None else [inputs[at], np.array(at, np.int32)]
        waits = (results.get(n) is None for n in graph.predecessors(node.id))
        if node.op != "ControlTrigger" and (any(waits) or any(data is None for data in inputs)):
            return None
        if node.kind is Kind.OUTPUT or node.op == "ControlTrigger":
            return []
        if node.kind is not Kind.OP:
            return [self._machine.source(node)] if graph.successors(node.id) else []
        if node.op in loops.SWITCHES:
            if len(inputs) != 2 or np.size(cast(Array, inputs[1])) != 1:
                self._machine.fail(Cause.INVALID, f"{node.label} needs one truth value")
            return [None, inputs[0]] if inputs[1] else [inputs[0], None]
        return inputs if node.op in _HANDED_ON else self._machine.compute(node, inputs)

    def _loop(
        self, exits: set[int], outer: Mapping[int, _Results], depth: int
    ) -> dict[int, _Results]:
        """The results of a loop's Exits, or nothing if it cannot start yet."""
        graph = self._graph
        if depth > MAX_BODY_DEPTH:
            self._machine.fail(Cause.UNSUPPORTED, f"loops are nested over {MAX_BODY_DEPTH} deep")
        depths = loops.loop_behind(graph, exits)
        enters = [n for n, level in depths.items() if not level]
        if not all(n in outer for n in enters):
            return {}
        inner = sorted(depths.keys() - exits, key=self._places.__getitem__)
        members = [graph[n] for n in inner]
        heads = {n.id: loops.back_edge(graph, n) for n in members if depths[n.id] == 1}
        backs = {merge: back for merge, back in heads.items() if back is not None}
        entered = given = {n: outer[n] for n in enters}
        for _ in range(MAX_ITERATIONS + 1):
            self._machine.require_time()
            results = self.sweep(members, given, depth)
            left = {n: _value(results, next(iter(graph.inputs(n)), None)) for n in exits}
            again = {merge: results[back] for merge, back in backs.items()}
            if any(data is not None for data in left.values()) or not any(again.values()):
                return {n: None if data is None else [data] for n, data in left.items()}
            given = entered | {n: r and [r[0], np.array(1, np.int32)] for n, r in again.items()}
        return self._machine.fail(Cause.UNSUPPORTED, ENDLESS)
