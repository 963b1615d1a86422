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
    taken = {v.producer for part, v in binding.bound.values() if isinstance(part, OpPattern)}
    nodes: list[NodeView] = [binding.bound[path[0].key][1].producer]
    for part in path[1:]:
        readers = dict.fromkeys(r for node in nodes for out in node.outputs for r in out.readers)
        nodes = [r for r in readers if isinstance(part, OpPattern) and part.accepts(r)]
    for node in nodes:
        for wider in () if node in taken else bindings(end, node, binding):
            yield from extensions([other for other in ends if other is not end], wider)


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
