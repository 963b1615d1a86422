"""The picture in which folded nests are single boxes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from passlens.core.graph import Delta, Edge, Graph, Node, Value
from passlens.core.wording import counted
from passlens.viewer.scene.captions import shorten, shorten_name
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Box, Diagram, Link
from passlens.viewer.scene.folds import Folds
from passlens.viewer.scene.geometry import FIRST_NEST, PORTS_PER_NODE
from passlens.viewer.scene.nesting import Nest
from passlens.viewer.scene.sheet import Sheet

_MAX_TITLE_CHARACTERS = 30


def carried(value: Value) -> Value:
    """The node's output that a link carries. A nest's ports number those of all its nodes."""
    is_nest = value.node >= FIRST_NEST
    return Value(*divmod(value.port, PORTS_PER_NODE)) if is_nest else value


class NestBox(Box):
    """It leaves room for the count of matches, which the browser writes beside that of nodes."""

    __slots__ = ()

    @property
    def width(self) -> int:
        beside = 3.05 * len(self.lines[-1]) + 52 if len(self.lines) > 1 else 0
        return max(super().width, 2 * round(max(6.1 * len(self.lines[0]) + 20, beside)))


class FoldedDiagram(Diagram):
    """Nodes that only the delta has are never hidden."""

    def __init__(
        self, folds: Folds, drawing: type[Diagram], graph: Graph, delta: Delta | None = None
    ) -> None:
        super().__init__(graph, delta)
        self._folds, self._inner = folds, drawing(graph, delta)

    def home(self, node: int) -> int:
        return self._folds.home(node)

    def everything(self) -> dict[int, Box]:
        graph, folds = self._graph.graph, self._folds
        opened, nests = [folds.nesting.root], {}
        for nest in opened:
            for child in nest.children.values():
                if child not in folds.folded:
                    opened.append(child)
                elif child.size:
                    nests[child.id] = self._nest_box(child)
        folds.take_stale()
        return self.boxes(graph.in_order(node for nest in opened for node in nest.nodes)) | nests

    def restyled(self) -> dict[int, Box | None]:
        stale = sorted(self._folds.take_stale(), key=lambda nest: nest.id)
        drawn = {nest for nest in stale if nest.size and nest in self._folds.folded}
        return {nest.id: self._nest_box(nest) if nest in drawn else None for nest in stale}

    def boxes(self, nodes: Iterable[Node]) -> dict[int, Box]:
        return super().boxes(node for node in nodes if self.home(node.id) == node.id)

    def tensors(self, node: Node) -> list[Box]:
        return self._inner.tensors(node) if self.home(node.id) == node.id else []

    def box(self, node_id: int) -> Box:
        box = super().box(node_id)
        return replace(box, links=tuple(dict.fromkeys(box.links)))

    def link(self, edge: Edge) -> Link:
        link = self._inner.link(edge)
        source, target = self.home(edge.source), self.home(edge.target)
        if source != edge.source:
            port = edge.source * PORTS_PER_NODE + edge.source_port
            link = link._replace(source=source, port=port if edge.carries_data else link.port)
        if target != edge.target:
            link = link._replace(target=target, target_port=min(edge.target_port, 0))
        return link

    def _nest_box(self, nest: Nest) -> Box:
        """One link stands for all that come from the same box: the last, which is its result."""
        graph = self._graph
        links: dict[int, Link] = {}
        ranked = sorted(nest.entries, key=lambda e: (not e.carries_data, -graph[e.source].order, e))
        for edge in ranked:
            link = self.link(edge)
            links.setdefault(link.source, link)
        name = nest.body.name if nest.body else "/".join(nest.name.split("/")[-2:])
        count = counted(nest.ops, "node")
        kind = shorten(nest.class_name.rpartition(".")[2], _MAX_TITLE_CHARACTERS)
        return NestBox(
            nest.id,
            nest.name,
            f"▸ {shorten_name(name, _MAX_TITLE_CHARACTERS)}",
            Category.SCOPE,
            (count, kind) if kind else (count,),
            tuple(links[source] for source in sorted(links)),
            in_body=any(each.body for each in nest.outwards()),
        )


def heirs(folds: Folds, former: Sheet, sheet: Sheet) -> dict[int, int]:
    """For each box that folding took away, the one that hides it or the first that it held."""
    first: dict[int | None, int] = {}
    for box in sorted(sheet.placed, key=lambda box: sheet.placed[box].spot):
        around = folds.around(box)
        for nest in around.outwards() if around else ():
            first.setdefault(nest.id, box)
    found = {}
    for box in former.placed.keys() - sheet.placed.keys():
        cover = folds.cover(folds.around(box))
        heir = cover.id if cover else first.get(box)
        if heir in sheet.placed:
            found[box] = heir
    return found
