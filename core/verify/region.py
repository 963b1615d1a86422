"""The two sides of a delta, as small graphs whose outputs should agree."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from passlens.core.dialects import definition_of
from passlens.core.graph import Delta, Fact, Graph, Kind, Value
from passlens.core.inference.functions import CallStack, reachable
from passlens.core.verify.cutout import Cutout, cut_out, reads

_MOST_BETWEEN = 64


@dataclass(frozen=True, slots=True)
class Region:
    """`names` are those of the compared tensors, which are the outputs of both sides in order."""

    before: Cutout
    after: Cutout
    names: tuple[str, ...]
    results: tuple[Value, ...]
    """The compared tensors, in the whole graph after the delta."""
    originals: tuple[Value, ...]
    """The same, before it."""

    @property
    def boundary(self) -> list[Value]:
        return sorted({*self.before.inputs.values(), *self.after.inputs.values()})


def region_of(
    graph: Graph, delta: Delta, involved: Collection[int], stack: CallStack = ()
) -> Region:
    """`involved` are nodes that belong to the rewrite, though the delta may leave them as they are.

    The graph is as it was before the delta, and is left so.
    """
    nodes = (*delta.removed, *delta.added, *(node for node, _ in delta.changed))
    members = {node.id for node in nodes if node.kind is Kind.OP}
    members |= {node for node in involved if node in graph and graph[node].kind is Kind.OP}
    was = {(e.target, e.target_port): e.value for e in delta.removed_edges if e.carries_data}
    now = {(e.target, e.target_port): e.value for e in delta.added_edges if e.carries_data}
    # A node that gains or loses an input has changed, so it is its outputs that must agree.
    lopsided = (target for target, _ in was.keys() ^ now.keys())
    members |= {node for node in lopsided if node in graph and graph[node].kind is Kind.OP}
    members |= _moved(graph, delta, was, now)
    rewired = (target for target, _ in now if target in graph)
    members.update(definition_of(graph.info.format).runtime.layout_readers(graph, rewired))
    calls = _redefined_calls(graph, delta)
    members |= calls
    graph.apply(delta)
    try:
        pairs = dict.fromkeys(
            (was[port], value)
            for port, value in now.items()
            if port in was and port[0] not in members
        )
        pairs |= dict.fromkeys(
            (value, value) for value in _kept_outputs(graph, delta, members, calls)
        )
        after = _side(graph, members, [new for _, new in pairs], stack)
    finally:
        graph.apply(delta.inverse())
    before = _side(graph, members, [old for old, _ in pairs], stack)
    names = tuple(graph.tensor_name(old) for old, _ in pairs)
    return Region(
        before, after, names, tuple(new for _, new in pairs), tuple(old for old, _ in pairs)
    )


def _moved(
    graph: Graph,
    delta: Delta,
    was: Mapping[tuple[int, int], Value],
    now: Mapping[tuple[int, int], Value],
) -> set[int]:
    """The nodes that others have passed through: they read a new node and stand in for an old."""
    added = {node.id for node in delta.added if node.kind is Kind.OP}
    fed = {target for (target, _), value in now.items() if value.node in added and target in graph}
    return fed.intersection(value.node for port, value in now.items() if port in was)


def is_local(graph: Graph, delta: Delta) -> bool:
    """Whether a region can show all that the delta does. Writes to shared memory show elsewhere."""
    runtime = definition_of(graph.info.format).runtime
    if not runtime.shares_memory:
        return True
    nodes = delta.touched | {node.id for node in delta.removed}
    before = runtime.is_local(graph, filter(graph.__contains__, nodes))
    graph.apply(delta)
    try:
        return before and runtime.is_local(graph, filter(graph.__contains__, nodes))
    finally:
        graph.apply(delta.inverse())


def around_changed_weights(graph: Graph, delta: Delta, involved: Collection[int]) -> set[int]:
    """The involved nodes, the readers of weights that change, and the nodes between all those.

    It is empty if that adds nothing, or too much.
    """
    old = (*delta.removed, *(node for node, _ in delta.changed))
    weights = (node.id for node in old if node.kind is Kind.CONSTANT)
    ends = {reader for weight in weights for reader in graph.successors(weight)}
    if not ends:
        return set()
    ends.update(node for node in involved if node in graph and graph[node].kind is Kind.OP)
    found, waiting = set(ends), list(ends)
    while waiting and len(found) <= _MOST_BETWEEN:
        for node in set(graph.successors(waiting.pop())) - found:
            if any(graph.levels.reaches(node, end) for end in ends):
                found.add(node)
                waiting.append(node)
    return set() if waiting or found <= set(involved) else found


def _redefined_calls(graph: Graph, delta: Delta) -> set[int]:
    """A function that changes as a whole, as in its defaults, shows that only in its calls."""
    new = (*delta.added, *(node for _, node in delta.changed))
    names = {node.name for node in new if node.kind is Kind.FUNCTION}
    if not (functions := {graph.functions[name] for name in names & graph.functions.keys()}):
        return set()
    main = (node.id for node in graph.of_kind(Kind.OP) if not graph.function_around(node))
    return {node for node in main if functions.intersection(reachable(graph, [node]))}


def _kept_outputs(graph: Graph, delta: Delta, members: set[int], calls: set[int]) -> list[Value]:
    """The tensors that stay, that the change may reach, and that the rest goes on reading."""
    added, fresh = {node.id for node in delta.added}, set(delta.added_edges)
    constants = {node.id for node, _ in delta.changed if node.kind is Kind.CONSTANT}
    touched = delta.touched & (members | constants) | calls
    reached = sorted(node for node in touched if node in graph)
    seen = set(reached)
    values: dict[Value, None] = {}
    for node in reached:
        for edge in graph.out_edges(node):
            if edge.target in members:
                reached += {edge.target} - seen
                seen.add(edge.target)
            elif edge.carries_data and node not in added and edge not in fresh:
                values[edge.value] = None
    return list(values)


def _side(graph: Graph, members: Collection[int], outputs: list[Value], stack: CallStack) -> Cutout:
    needed, pending = set(), [value.node for value in outputs]
    while pending:
        node = pending.pop()
        if node in members and node not in needed:
            needed.add(node)
            pending += (value.node for value in reads(graph, node))
    return cut_out(graph, needed, outputs, lambda value: Fact(), stack=stack)
