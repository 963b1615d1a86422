"""Puts passes in order."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import chain, pairwise

import networkx as nx

from passlens.core.errors import UsageError, unknown_name
from passlens.core.rewrite.passes import Pass, Phase

MARKERS = tuple(f"{phase}-{end}" for phase in Phase for end in ("start", "finish"))


def order_passes(passes: Sequence[Pass]) -> list[Pass]:
    """Sort by the constraints, and otherwise by phase and then as given."""
    by_name: dict[str, Pass] = {}
    for each in passes:
        if each.name in by_name or each.name in MARKERS:
            raise UsageError(f'two passes are named "{each.name}"')
        by_name[each.name] = each
    priority = {marker: (2 * at, 0) for at, marker in enumerate(MARKERS)}
    for at, each in enumerate(passes):
        priority[each.name] = (2 * MARKERS.index(f"{each.phase}-start") + 1, at)
    order = _constraints(passes)
    try:
        names = list(nx.lexicographical_topological_sort(order, priority.__getitem__))
    except nx.NetworkXUnfeasible:
        cycle = [edge[0] for edge in nx.find_cycle(order)]
        listed = " before ".join([*cycle, cycle[0]])
        raise UsageError(f"the passes' order has a cycle: {listed}") from None
    return [by_name[name] for name in names if name in by_name]


def _constraints(passes: Sequence[Pass]) -> nx.DiGraph[str]:
    """An edge leads from a pass or marker to one that must come after it."""
    order: nx.DiGraph[str] = nx.DiGraph()
    order.add_nodes_from((*MARKERS, *(each.name for each in passes)))
    for each in passes:
        for name in (*each.after, *each.before):
            if name not in order:
                raise UsageError(f"{each.name}: {unknown_name('pass or marker', name, order)}")
    order.add_edges_from(chain(pairwise(MARKERS), *map(_edges, passes)))
    return order


def broken_constraints(passes: Sequence[Pass], on: Container[str]) -> list[str]:
    """Say which constraints this order breaks among the passes that are on."""
    order = _constraints(passes)
    active = [each for each in passes if each.name in on]
    warnings = []
    for at, early in enumerate(active):
        must_precede = nx.ancestors(order, early.name)
        suited = (
            p for p in active[at + 1 :] if not early.formats or any(map(p.suits, early.formats))
        )
        overtaken = [each for each in suited if each.name in must_precede]
        for late in overtaken:
            if late.name in early.after:
                warnings.append(f"{early.name} must run after {late.name}")
            elif early.name in late.before:
                warnings.append(f"{late.name} must run before {early.name}")
        indirect = [each.name for each in overtaken if not order.has_edge(each.name, early.name)]
        if indirect:
            between = nx.shortest_path(order, indirect[0], early.name)[-2]
            warnings.append(f"{early.name} must run after {between}, and so after {indirect[0]}")
    return warnings


def _edges(each: Pass) -> Iterator[tuple[str, str]]:
    after, before = each.after, each.before
    if set(MARKERS).isdisjoint((*after, *before)):
        after, before = (*after, f"{each.phase}-start"), (*before, f"{each.phase}-finish")
    yield from ((name, each.name) for name in after)
    yield from ((each.name, name) for name in before)
