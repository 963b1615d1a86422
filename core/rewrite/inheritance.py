"""Gives a change's new nodes the module and the line of code of the nodes that they replace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from passlens.core.dialects import definition_of
from passlens.core.dialects.structure import Modules, common_modules, modules_of, stack_of
from passlens.core.graph import Delta, Graph, Kind, Node


def handed_on(delta: Delta, graph: Graph) -> Delta:
    """`graph` has the nodes that the delta leaves alone. What a library stated is kept."""
    if not definition_of(graph.info.format).structure.has_metadata:
        return delta
    changed = tuple(
        (old, _heir(new, [old]) if _lacks_module(new) and not _lacks_module(old) else new)
        for old, new in delta.changed
    )
    added = {node.id: node for node in delta.added}
    if any(map(_lacks_module, delta.added)):
        for family, elders in _families(delta, graph):
            added |= {n: _heir(added[n], elders) for n in family if _lacks_module(added[n])}
    return replace(delta, added=tuple(added.values()), changed=changed)


def _lacks_module(node: Node) -> bool:
    return node.kind is Kind.OP and definition_of(node.dialect).structure.modules(node) is None


def _families(delta: Delta, graph: Graph) -> Iterator[tuple[set[int], list[Node]]]:
    """Each connected group of new nodes, with those that it replaces, or else lies next to."""
    new, gone = {node.id for node in delta.added}, {node.id: node for node in delta.removed}
    was_fed = {edge[2:]: edge.source for edge in delta.removed_edges}
    sources: defaultdict[int, list[int]] = defaultdict(list)
    for edge in delta.removed_edges:
        if edge.source in gone and edge.carries_data:
            sources[edge.target].append(edge.source)
    kin: defaultdict[int, list[int]] = defaultdict(list)
    displaced: defaultdict[int, list[int]] = defaultdict(list)
    beside: defaultdict[int, list[int]] = defaultdict(list)
    for edge in delta.added_edges:
        if edge.source in new and edge.target in new:
            kin[edge.source].append(edge.target)
            kin[edge.target].append(edge.source)
        elif edge.source in new:
            beside[edge.source].append(edge.target)
            if edge[2:] in was_fed:
                displaced[edge.source].append(was_fed[edge[2:]])
        else:
            beside[edge.target].append(edge.source)

    def placed(ids: Iterable[int]) -> list[Node]:
        nodes = (gone.get(n) or graph[n] for n in sorted(ids) if n in gone or n in graph)
        return [n for n in nodes if n.kind is Kind.OP and modules_of(n) is not None]

    while new:
        family = _reached([new.pop()], kin)
        new -= family
        replaced = _reached([old for node in family for old in displaced[node]], sources)
        neighbours = {other for node in family for other in beside[node]}
        if elders := placed(replaced) or placed(neighbours):
            yield family, elders


def _reached(starts: list[int], onward: Mapping[int, list[int]]) -> set[int]:
    found = set(starts)
    while starts:
        fresh = set(onward.get(starts.pop(), ())) - found
        found |= fresh
        starts += fresh
    return found


def _heir(node: Node, elders: Sequence[Node]) -> Node:
    modules = common_modules(modules_of(elder) or () for elder in elders)
    if all(map(_lacks_module, elders)) and _is_named_within(node, modules):
        return node  # a model that has no metadata gets none that it can do without
    levels = zip(*filter(None, map(stack_of, elders)), strict=False)
    stack = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    return definition_of(node.dialect).structure.placed(node, modules, stack)


def _is_named_within(node: Node, modules: Modules) -> bool:
    places = modules_of(node) or (), modules
    own, wanted = ("".join(f"{module.name}." for module in place) for place in places)
    return own.startswith(wanted)
