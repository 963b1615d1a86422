"""Fits further patterns that share a role with a match, for a pattern with several ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from passlens.core.rewrite.matcher import Binding, bindings
from passlens.core.rewrite.pattern import OpPattern, Pattern, ValuePattern, parts
from passlens.core.rewrite.views import NodeView


def extensions(ends: Sequence[OpPattern], binding: Binding) -> Iterator[Binding]:
    """Every way to fit all the ends, each on a node that the match does not hold yet."""
    if not ends:
        yield binding
        return
    paths = ((end, _path_to_bound(end, binding)) for end in ends)
    end, path = next(((end, path) for end, path in paths if path), (ends[0], []))
    if not path:
        raise TypeError(f"{end.role or end.wanted} shares no role with the pattern")
    taken = operations(binding)
    nodes: list[NodeView] = [binding.bound[path[0].key][1].producer]
    for part in path[1:]:
        readers = dict.fromkeys(r for node in nodes for out in node.outputs for r in out.readers)
        nodes = [r for r in readers if isinstance(part, OpPattern) and part.accepts(r)]
    for node in nodes:
        for wider in () if node in taken else bindings(end, node, binding):
            yield from extensions([other for other in ends if other is not end], wider)


def twin_before(ends: Sequence[OpPattern], whole: Binding) -> NodeView | None:
    """An earlier node on which the pattern ends as well, with the very same operations.

    Ends that are alike can trade places, so one set of nodes may fit once for each.
    """
    root, found = next(iter(whole.bound.values()))
    nodes, place = operations(whole), found.producer.record.place
    for node in nodes if ends else ():
        if node.record.place < place:
            other = first_fit(root, ends, node)
            if other is not None and operations(other) == nodes:
                return node
    return None


def first_fit(root: Pattern, ends: Sequence[OpPattern], anchor: NodeView) -> Binding | None:
    ways = (whole for start in bindings(root, anchor) for whole in extensions(ends, start))
    return next(ways, None)


def operations(binding: Binding) -> set[NodeView]:
    return {v.producer for part, v in binding.bound.values() if isinstance(part, OpPattern)}


def _path_to_bound(end: OpPattern, binding: Binding) -> list[OpPattern | ValuePattern]:
    """The parts from the nearest one that is bound down to the end."""
    queue: list[tuple[Pattern, list[OpPattern | ValuePattern]]] = [(end, [])]
    seen = {id(end)}
    for part, below in queue:
        if isinstance(part, OpPattern | ValuePattern):
            below = [part, *below]
            if part.key in binding.bound:
                return below
        queue += [(inner, below) for inner in parts(part) if id(inner) not in seen]
        seen.update(map(id, parts(part)))
    return []
