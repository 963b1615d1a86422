"""Which nodes two graphs differ in."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from passlens.core.diff.definitions import redefined
from passlens.core.diff.pairing import Pairing
from passlens.core.diff.parts import is_reordered
from passlens.core.diff.quantisers import is_dequantised
from passlens.core.diff.rewiring import rewirings
from passlens.core.diff.side import Side
from passlens.core.graph import Graph, Kind, Node
from passlens.core.graph.weights import Replacement
from passlens.core.wording import counted


@dataclass(frozen=True)
class Summary:
    """Constants count as part of their readers. A changed node is given as it was before.

    `notes` describe what differs outside the nodes, such as an opset.
    """

    removed: tuple[Node, ...]
    added: tuple[Node, ...]
    changed: tuple[Node, ...]
    notes: tuple[str, ...]
    weights: tuple[Replacement, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.changed or self.notes)


def summarise(before: Graph, after: Graph) -> Summary:
    pairing = Pairing(before, after)
    old, new = pairing.old, pairing.new
    changed = [n for n in old.order if n in pairing.new_of and _is_changed(pairing, n)]
    notes = redefined(pairing)
    was, now = before.functions, after.functions
    notes += (f"function {op} removed" for op in was if op not in now)
    notes += (f"function {op} added" for op in now if op not in was)
    if is_reordered(pairing):
        notes.append("the list of inputs and outputs")
    counts = [len(graph.of_kind(Kind.CONSTANT)) for graph in (before, after)]
    if counts[0] != counts[1]:
        notes.append(f"{counted(counts[0], 'constant')} to {counts[1]:,}")
    return Summary(
        _unpaired(old, pairing.new_of),
        _unpaired(new, pairing.old_of),
        tuple(before[node] for node in changed),
        tuple(notes),
        _replaced_weights(pairing, changed),
    )


def same_graph(one: Graph, other: Graph) -> bool:
    """Whether the two are equal up to ids, inner names, and spellings that mean the same."""
    if one.info.format is not other.info.format or len(one) != len(other):
        return False
    pairing = Pairing(one, other)
    ids = pairing.new_of
    return (
        len(ids) == len(one)
        and not redefined(pairing)
        and not is_reordered(pairing)
        and all(pairing.old.look[old] == pairing.new.look[new] for old, new in ids.items())
        and {(ids[source], a, ids[target], b) for source, a, target, b in one.edges()}
        == set(other.edges())
    )


def _unpaired(side: Side, paired: dict[int, int]) -> tuple[Node, ...]:
    nodes = (side.graph[node] for node in side.order if node not in paired)
    return tuple(
        node
        for node in nodes
        if node.kind is Kind.OP
        or (node.kind not in (Kind.CONSTANT, Kind.FUNCTION) and node.scope is None)
    )


def _replaced_weights(pairing: Pairing, changed: list[int]) -> tuple[Replacement, ...]:
    old, new = pairing.old, pairing.new
    readers: defaultdict[tuple[int, int], dict[int, Node]] = defaultdict(dict)
    for node in changed:
        if old.graph[node].kind is Kind.INPUT:  # its default is a weight
            found = old.graph.in_order(old.graph.successors(node))
            readers[node, pairing.new_of[node]] = {reader.id: reader for reader in found}
        for _, was, now in rewirings(pairing, pairing.new_of[node]):
            if was and now and old.is_constant(was) and new.is_constant(now):
                readers[was.node, now.node][node] = old.graph[node]
    return tuple(
        Replacement(one, other, tuple(nodes.values()))
        for (was, now), nodes in readers.items()
        if old.look[was] != new.look[now]
        and (one := old.graph[was]).data is not None
        and (other := new.graph[now]).data is not None
        and one.data != other.data
    )


def _is_changed(pairing: Pairing, old: int) -> bool:
    """A node that merely reads the replacement of a removed node has not changed."""
    new, before, after = pairing.new_of[old], pairing.old, pairing.new
    if before.look[old] != after.look[new]:
        return True
    for _, was, now in rewirings(pairing, new):
        if was is None or now is None:
            return True
        if before.is_constant(was) and after.is_constant(now):
            if before.look[was.node] != after.look[now.node]:
                return True
        elif (before.is_constant(was) and is_dequantised(pairing, now)) or (
            _stays(before, was.node, pairing.new_of) and _stays(after, now.node, pairing.old_of)
        ):
            return True
    waits = {pairing.new_of[n] for n in before.graph.control_inputs(old) if n in pairing.new_of}
    return waits != {n for n in after.graph.control_inputs(new) if n in pairing.old_of}


def _stays(side: Side, node: int, paired: dict[int, int]) -> bool:
    return node in paired or side.graph[node].kind is Kind.CONSTANT
