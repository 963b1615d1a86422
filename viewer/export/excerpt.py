"""The part of a graph that a rewrite touches, as it is before or after."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from passlens.core.graph import Delta, Graph, Kind, Node, Value
from passlens.core.inference.facts import Facts
from passlens.viewer.export.figure import Figure
from passlens.viewer.scene.captions import shape_text, shorten, value_text
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Box, Diagram, Link
from passlens.viewer.scene.labels import Label
from passlens.viewer.scene.layout import lay_out

_MAX_NEIGHBOURS = 12
_MAX_SHARERS = 3
_MAX_ATTRIBUTES = 3
_MAX_CHARACTERS = 26


class _Unfolding(Diagram):
    def __init__(self, graph: Graph, unfolded: Collection[int]) -> None:
        super().__init__(graph)
        self._unfolded = unfolded

    def is_folded(self, node: int) -> bool:
        return node not in self._unfolded and super().is_folded(node)


class Excerpt:
    """Made from the graph before the delta. Both sides show the same neighbours."""

    def __init__(self, graph: Graph, delta: Delta, anchor: int) -> None:
        self._delta = delta
        self._changed = {node.id for node, _ in delta.changed}
        self._passing = {node.id for node in (*delta.removed, *delta.added)}
        edges = (*delta.removed_edges, *delta.added_edges)
        # A constant gets a box of its own where it is the constant that differs, not its reader.
        self._unfolded = self._changed | {e.source for e in edges if e.target not in self._passing}
        diagram = _Unfolding(graph, self._unfolded)
        near = dict.fromkeys([*(e.source for e in edges), *(e.target for e in edges)])
        for node in sorted(self._changed | {anchor} & delta.touched):
            near |= dict.fromkeys([*graph.predecessors(node), *graph.successors(node)])
        for node in sorted(self._unfolded):
            if node in graph and graph[node].kind is Kind.CONSTANT:
                near |= dict.fromkeys(islice(graph.successors(node), _MAX_SHARERS))
        own = self._passing | self._changed
        neighbours = [node for node in near if node not in own and not diagram.is_folded(node)]
        self._nodes = own.union(neighbours[:_MAX_NEIGHBOURS])
        self.left_out = len(neighbours[_MAX_NEIGHBOURS:])

    def side(self, graph: Graph, facts: Facts, *, after: bool) -> Figure:
        """Draw from the graph as it stands. The figure does not look at the graph again."""
        diagram = _Unfolding(graph, self._unfolded)
        nodes = graph.in_order(node for node in self._nodes if node in graph)
        whole = diagram.boxes(nodes)
        boxes = {}
        for node, box in whole.items():
            shown = node in self._passing or node in self._changed
            attributes = islice(numeric_attributes(graph[node]), _MAX_ATTRIBUTES) if shown else ()
            links = tuple(link for link in box.links if link.source in whole)
            unsaid = (line for line in attributes if line not in box.lines)
            boxes[node] = replace(box, links=links, lines=(*box.lines, *unsaid))
        labels = {k: _label(k, boxes, facts) for box in boxes.values() for k in box.links}
        states = {node: ["added" if after else "removed"] for node in self._passing}
        return Figure(
            lay_out(boxes),
            labels.__getitem__,
            states | {node: ["changed"] for node in self._changed},
            {node: ["~ changed"] for node in self._changed if after},
            added_links=set(self._delta.added_edges) if after else (),
            removed_links=() if after else set(self._delta.removed_edges),
        )


def numeric_attributes(node: Node) -> Iterator[str]:
    """The numeric attributes, which are often all that tells two such nodes apart."""
    if node.kind is not Kind.OP:
        return
    for name, value in sorted(node.attrs.items()):
        items = value if isinstance(value, tuple) else (value,)
        silent = name == "to" or (name.endswith("_mask") and items == (0,))  # links show a cast
        if items and not silent and all(type(item) in (int, float) for item in items):
            spelled = ",".join(f"{i:.4g}" if isinstance(i, float) else str(i) for i in items)
            line = f"{name} [{spelled}]" if items is value else f"{name} {spelled}"
            yield shorten(line, _MAX_CHARACTERS)


def _label(link: Link, boxes: dict[int, Box], facts: Facts) -> Label:
    source, target = boxes[link.source].category, boxes[link.target].category
    if link.port < 0 or source is Category.CONSTANT:
        return Label()
    fact = facts(Value(link.source, link.port))
    if value := value_text(fact):
        return Label(shorten(f"= {value}", _MAX_CHARACTERS))
    if Category.QUANTIZATION in (source, target) and fact.dtype is not None:
        return Label(f"{fact.dtype} {shape_text(fact)}")
    return Label(shape_text(fact))
