"""The results of calls and branches, inferred from their functions' nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from passlens.core.dialects.tensorflow.files.attributes import encode_attribute
from passlens.core.dialects.tensorflow.files.tensors import DTYPES
from passlens.core.dialects.tensorflow.functions import expansion, functions_in
from passlens.core.dialects.tensorflow.inference.shapes.operands import ShapeRule
from passlens.core.graph import (
    NOTHING_KNOWN,
    UNKNOWN,
    Fact,
    Graph,
    Kind,
    Node,
    Opaque,
    Output,
    Value,
)
from passlens.core.graph.bodies import body_ends, scope_of, with_bodies
from passlens.core.inference.call import Call
from passlens.core.inference.facts import Facts
from passlens.core.inference.functions import either, reachable
from passlens.core.limits import MAX_BODY_DEPTH

_MOST_NODES = 50_000
_MOST_WORK = 500_000  # a loop's body is inferred about three times, and so at each depth


def results_of(graph: Graph | None, name: str, arguments: Sequence[Fact]) -> list[Fact] | None:
    """The types and shapes that a function gives for these arguments, if it can be followed.

    A size that arises inside is unknown, since it may differ from call to call.
    """
    if graph is None or name not in graph.functions:
        return None
    function = graph[graph.functions[name]]
    scope, size = scope_of(function), expansion(graph, function)
    inputs = [node.id for node in body_ends(graph, scope, Kind.INPUT)]
    if size is None or size.nodes > _MOST_NODES or size.depth > MAX_BODY_DEPTH:
        return None
    if len(inputs) != len(arguments):
        return None
    given = dict(zip(inputs, arguments, strict=True))

    def lifted(node: Node) -> Node:
        if node.id in given:
            node = replace(node, outputs=(Output(stated=given[node.id]),))
        return replace(node, scope=None) if node.scope == scope else node

    members = with_bodies(graph, [function.id, *reachable(graph, [function.id])])[1:]
    edges = (edge for node in members for edge in graph.in_edges(node))
    facts = Facts(Graph(graph.info, (lifted(graph[node]) for node in members), edges)).proved
    outer = {size for fact in arguments for size in fact.shape or ()}

    def outside(value: Value) -> Fact:
        fact = facts(value)
        if fact.shape is None or fact.container:
            return fact.type_only()
        sizes = (s if isinstance(s, int) or s in outer else UNKNOWN for s in fact.shape)
        return Fact.of(fact.dtype, sizes)

    ends = body_ends(graph, scope, Kind.OUTPUT)
    return [outside(value) for end in ends for value in graph.inputs(end.id) if value]


def _results(call: Call, names: Sequence[str], first_port: int) -> list[Fact]:
    """What all these functions agree on."""
    arguments = [call.input(port) for port in range(first_port, len(call.inputs))]
    found = [results_of(call.graph, name, arguments) or [] for name in names]
    facts = []
    for at, dtype in enumerate(_listed(call.node.attrs.get("Tout"))):
        given = [each[at] if at < len(each) else NOTHING_KNOWN for each in found]
        if given and all(fact.container for fact in given):
            facts.append(reduce(partial(either, call.node.dialect), given))
            continue
        shapes = [fact.shape for fact in given]
        known, sizes = [shape for shape in shapes if shape is not None], None
        if len(known) == len(shapes) and len(set(map(len, known))) == 1:
            columns = zip(*known, strict=True)
            sizes = [column[0] if len(set(column)) == 1 else UNKNOWN for column in columns]
        facts.append(Fact.of(dtype, sizes) if isinstance(dtype, np.dtype) else Fact())
    return facts


def _listed(types: object) -> Sequence[object]:
    if isinstance(types, Opaque):
        return [DTYPES.get(code) for code in encode_attribute(types).list.type]
    return types if isinstance(types, tuple) else ()


def _call(call: Call) -> list[Fact]:
    return _results(call, functions_in(call.node, "f"), 0)


def _branch(call: Call) -> list[Fact]:
    attrs = ("then_branch", "else_branch", "branches")
    return _results(call, [name for attr in attrs for name in functions_in(call.node, attr)], 1)


def _loop(call: Call) -> list[Fact]:
    """What holds of the variables at first, weakened until it also holds after the body."""
    graph, name = call.graph, next(iter(functions_in(call.node, "body")), "")
    types = [
        Fact(t if isinstance(t, np.dtype) else None) for t in _listed(call.node.attrs.get("T"))
    ]
    if graph is None or name not in graph.functions or len(types) != len(call.inputs):
        return types
    size = expansion(graph, graph[graph.functions[name]])
    if size is None or size.nodes * 3**size.depth > _MOST_WORK:
        return types
    firsts = (call.input(port) for port in range(len(types)))
    variables = [
        Fact(stated.dtype if x.dtype is None else x.dtype, x.shape, container=x.container)
        for x, stated in zip(firsts, types, strict=True)
    ]
    while len(results := results_of(graph, name, variables) or []) == len(types):
        weaker = [either(call.node.dialect, *pair) for pair in zip(variables, results, strict=True)]
        if weaker == variables:
            pairs = zip(variables, types, strict=True)
            return [stated if x == NOTHING_KNOWN else x for x, stated in pairs]
        variables = weaker
    return types


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), _call),
    **dict.fromkeys(("If", "StatelessIf", "Case", "StatelessCase"), _branch),
    **dict.fromkeys(("While", "StatelessWhile"), _loop),
}
