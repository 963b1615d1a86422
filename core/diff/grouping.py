"""Gathers parts into groups, each of which becomes a step, in an order that works."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from passlens.core.dialects.quantisation import Conversion
from passlens.core.diff.parts import WHOLE, Part, Parts
from passlens.core.diff.quantisers import conversion_of
from passlens.core.graph import Graph, Kind
from passlens.core.inference.functions import callees


@dataclass(frozen=True)
class Group:
    """`needs` holds parts of earlier groups that this one builds on."""

    parts: list[Part]
    needs: set[Part]


def groups_of(parts: Parts) -> list[Group]:
    pairing, after = parts.pairing, parts.pairing.new.graph
    sets = nx.utils.UnionFind(parts.edges)
    for one, other in (*parts.ties, *_tangled(parts)):
        sets.union(one, other)
    needs: defaultdict[Part, list[Part]] = defaultdict(list)
    users: defaultdict[Part, list[Part]] = defaultdict(list)
    for part, (_, made) in parts.edges.items():
        for edge in made:
            if (source := Part(edge.source)) in parts.edges:
                needs[part].append(source)
                users[source].append(part)
        for callee in callees(after, after[part.node]):
            if (source := Part(after.functions[callee.name])) in parts.edges:
                needs[part].append(source)
                users[source].append(part)
    for part in parts.edges:
        if part.node in pairing.old_of:
            continue
        scope = after[part.node].scope
        if scope is not None and scope.owner not in pairing.old_of:
            sets.union(part, Part(scope.owner))
        elif found := users.get(part):
            # A new node that takes an old one's place comes with that change.
            sets.union(part, next((user for user in found if user.port != WHOLE), found[0]))
    order: nx.DiGraph[Part] = nx.DiGraph()
    order.add_nodes_from(sets[part] for part in parts.edges)
    order.add_edges_from((sets[need], sets[part]) for part in needs for need in needs[part])
    merged = nx.condensation(order)
    members: defaultdict[int, list[Part]] = defaultdict(list)
    start: dict[int, int] = {}
    for at, part in enumerate(parts.edges):
        group = merged.graph["mapping"][sets[part]]
        members[group].append(part)
        if group not in start and not _is_stored(after, part.node):
            start[group] = at
    ordered = nx.lexicographical_topological_sort(merged, lambda group: start.get(group, -1))
    lists = (members[group] for group in ordered)
    return [Group(own, {n for part in own for n in needs[part]}.difference(own)) for own in lists]


def _is_stored(graph: Graph, node: int) -> bool:
    """Weights and their dequantisers come first in a file, which says nothing of their layer."""
    for _ in range(2):  # a quantiser and a dequantiser
        if conversion_of(graph[node]) in (None, Conversion.CAST):
            break
        node = next((value.node for value in graph.inputs(node) if value), node)
    return graph[node].kind is Kind.CONSTANT


def _tangled(parts: Parts) -> Iterator[tuple[Part, Part]]:
    """Where the two graphs order nodes differently, half of the change could make a cycle."""
    pairing = parts.pairing
    before, after = pairing.old.graph, pairing.new.graph
    place = {node: at for at, node in enumerate(pairing.old.order)}
    latest: dict[int, int] = {}
    for node in pairing.new.order:
        above = max((latest.get(source, -1) for source in after.predecessors(node)), default=-1)
        latest[node] = place[pairing.old_of[node]] if node in pairing.old_of else above
        if after[node].kind is Kind.CONSTANT:
            latest[node] = -1
        elif node in pairing.old_of and above > latest[node]:
            break
    else:
        return
    both: nx.DiGraph[int] = nx.DiGraph()
    for graph, key in ((before, lambda n: pairing.new_of.get(n, -1 - n)), (after, int)):
        flowing = (n.id for n in graph if n.kind is Kind.OP and not n.closes_loop)
        both.add_edges_from(
            (key(n), key(reader)) for n in flowing for reader in graph.successors(n)
        )
    knots = (knot for knot in nx.strongly_connected_components(both) if len(knot) > 1)
    knot_of = {node: at for at, knot in enumerate(knots) for node in knot}
    first: dict[int, Part] = {}
    for part in parts.edges:
        if part.node in knot_of:
            yield first.setdefault(knot_of[part.node], part), part
