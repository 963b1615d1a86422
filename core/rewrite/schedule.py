"""Puts passes in order."""

from __future__ import annotations

import heapq
from collections.abc import Container, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise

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
    sorter = TopologicalSorter(_predecessors(passes))
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " before ".join(error.args[1])
        raise UsageError(f"the passes' order has a cycle: {cycle}") from None
    names: list[str] = []
    ready: list[tuple[tuple[int, int], str]] = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (priority[name], name))
        _, first = heapq.heappop(ready)
        names.append(first)
        sorter.done(first)
    return [by_name[name] for name in names if name in by_name]


def _predecessors(passes: Sequence[Pass]) -> dict[str, list[str]]:
    """For each pass or marker, those that must come before it."""
    earlier: dict[str, list[str]] = {name: [] for name in (*MARKERS, *(p.name for p in passes))}
    for each in passes:
        for name in (*each.after, *each.before):
            if name not in earlier:
                raise UsageError(f"{each.name}: {unknown_name('pass or marker', name, earlier)}")
    for first, second in chain(pairwise(MARKERS), *map(_edges, passes)):
        earlier[second].append(first)
    return earlier


def broken_constraints(passes: Sequence[Pass], on: Container[str]) -> list[str]:
    """Say which constraints this order breaks among the passes that are on."""
    import networkx as nx

    order: nx.DiGraph[str] = nx.DiGraph()
    for name, earlier in _predecessors(passes).items():
        order.add_node(name)
        order.add_edges_from((each, name) for each in earlier)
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
