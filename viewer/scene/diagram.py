"""Turns a graph's nodes and edges into boxes and links, with no thought of where they go."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Protocol

from passlens.core.dialects import definition_of
from passlens.core.graph import BODY, CONTROL, Delta, Edge, Graph, Kind, Node
from passlens.core.rewrite.draft import Draft
from passlens.core.wording import counted
from passlens.viewer.scene.captions import (
    attribute_rows,
    constant_row,
    constant_text,
    shorten,
    shorten_name,
)
from passlens.viewer.scene.categories import Category, category_of
from passlens.viewer.scene.geometry import LINE_HEIGHT, TITLE_HEIGHT

_LINES_PADDING = 6
_MAX_LINES = 4
_MAX_CHARACTERS = 26
_MAX_CONTROL_LINKS = 8  # a frozen TensorFlow 2 graph has a NoOp that waits on every weight


class Stroke(StrEnum):
    DATA = "data"
    CONTROL = "control"
    BODY = "body"  # from a body's result to the If, loop or function
    LOOP = "loop"  # back to the top of a TensorFlow 1 loop


class Link(NamedTuple):
    source: int
    port: int
    target: int
    target_port: int
    stroke: Stroke = Stroke.DATA


@dataclass(frozen=True, slots=True)
class Box:
    """A node as it is drawn: a title over some lines. `links` are those that lead into it."""

    id: int
    name: str
    title: str
    category: Category
    lines: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    op: str = ""  # empty unless the node is an operation
    in_body: bool = False

    @property
    def width(self) -> int:
        longest = max(map(len, self.lines), default=0)
        return 2 * round(max(32, 3.8 * len(self.title) + 15, 3.05 * longest + 9))

    @property
    def height(self) -> int:
        return TITLE_HEIGHT + _LINES_PADDING * bool(self.lines) + LINE_HEIGHT * len(self.lines)

    def link_into(self, port: int) -> Link | None:
        at = bisect_left(self.links, (False, port), key=_link_order)
        return next((link for link in self.links[at : at + 1] if link.target_port == port), None)

    def with_link(self, link: Link) -> Box:
        """It replaces the one into the same port."""
        at = bisect_left(self.links, _link_order(link), key=_link_order)
        return replace(self, links=(*self.links[:at], link, *self.links[at + 1 :]))


def _link_order(link: Link) -> tuple[bool, int]:
    return link.target_port < 0, link.target_port


class Diagram:
    """The boxes of a graph as it stands, or as a delta would leave it."""

    def __init__(self, graph: Graph, delta: Delta | None = None) -> None:
        self._graph = Draft(graph)
        if delta is not None:
            after = (*delta.added, *(node for _, node in delta.changed))
            self._graph.nodes.update((node.id, node) for node in after)
            for edge in delta.removed_edges:
                self._graph.cut(edge)
            for edge in delta.added_edges:
                self._graph.join(edge)

    def is_folded(self, node: int) -> bool:
        """Whether the node is a constant that shows only as a line in its readers."""
        graph = self._graph
        stored = self.stored(node)
        return (
            (stored.kind is Kind.CONSTANT or stored.data is not None)
            and next(graph.in_edges(stored.id), None) is None
            and next(graph.out_edges(node), None) is not None
        )

    def stored(self, node_id: int) -> Node:
        """The constant that a node only decompresses, or else the node itself."""
        node = self._graph[node_id]
        captions = definition_of(node.dialect).captions
        if node.op in captions.unpacking_ops:
            sources = [self._graph[edge.source] for edge in self._graph.in_edges(node_id)]
            if len(sources) == 1 and captions.unpacks(node, sources[0]):
                return sources[0]
        return node

    def home(self, node: int) -> int:
        """The box that a node is drawn in. In this diagram it is the node's own."""
        return node

    def everything(self) -> dict[int, Box]:
        """All that is drawn for the graph as it stands."""
        return self.boxes(sorted(self._graph.graph, key=lambda node: node.place))

    def restyled(self) -> dict[int, Box | None]:
        """The boxes that stand for many nodes and have changed, or gone, since the last call."""
        return {}

    def tensors(self, node: Node) -> list[Box]:
        """The boxes of a node's outputs. In this diagram they are mere links."""
        return []

    def boxes(self, nodes: Iterable[Node]) -> dict[int, Box]:
        """All that is drawn for these nodes."""
        drawn = (node for node in nodes if not self.is_folded(node.id))
        return {box.id: box for node in drawn for box in (self.box(node.id), *self.tensors(node))}

    def link(self, edge: Edge) -> Link:
        if edge.target_port in (CONTROL, BODY):
            return Link(*edge, Stroke.CONTROL if edge.target_port == CONTROL else Stroke.BODY)
        return Link(*edge, Stroke.LOOP if self._graph[edge.source].closes_loop else Stroke.DATA)

    def box(self, node_id: int) -> Box:
        node = self._graph[node_id]
        lines, links = [] if node.isolated else attribute_rows(node), []
        edges = sorted(self._graph.in_edges(node_id), key=_port_order)
        if (controls := sum(edge.target_port == CONTROL for edge in edges)) > _MAX_CONTROL_LINKS:
            lines.insert(0, f"waits on {counted(controls, 'node')}")
            edges = [edge for edge in edges if edge.target_port != CONTROL]
        for edge in edges:
            if self.is_folded(edge.source):
                lines.append(constant_row(node, edge.target_port, self.stored(edge.source)))
            else:
                links.append(self.link(edge))
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES - 1 :] = [f"and {len(lines) - _MAX_LINES + 1} more"]
        if node.scope is not None:
            lines.insert(0, f"in {shorten(node.scope.name, 16)}")
        return Box(
            node_id,
            node.label,
            _title(node),
            category_of(node),
            tuple(shorten(line, _MAX_CHARACTERS) for line in lines),
            tuple(links),
            node.op if node.kind is Kind.OP else "",
            node.scope is not None,
        )


class Drawing(Protocol):
    """Makes diagrams of one sort."""

    def __call__(self, graph: Graph, delta: Delta | None = None) -> Diagram: ...


def _port_order(edge: Edge) -> tuple[bool, int, int]:
    return not edge.carries_data, edge.target_port, edge.source


def _title(node: Node) -> str:
    if node.kind is Kind.OP:
        op = shorten(node.op, _MAX_CHARACTERS)
        return f"{shorten(node.domain, _MAX_CHARACTERS)}.{op}" if node.domain else op
    if node.kind is Kind.CONSTANT:
        return shorten(constant_text(node), _MAX_CHARACTERS)
    name = shorten_name(node.label, _MAX_CHARACTERS)
    if node.kind is Kind.FUNCTION:
        return f"function {name}"
    return f"missing: {name}" if node.kind is Kind.MISSING else name
