"""The picture in which each tensor is a box between the operations that make and read it."""

from __future__ import annotations

from passlens.core.graph import Edge, Kind, Node
from passlens.viewer.scene.captions import shorten_name
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Box, Diagram, Link
from passlens.viewer.scene.geometry import PORTS_PER_NODE

_MAX_NAME_CHARACTERS = 22


class TensorBox(Box):
    """Its size is fixed, since the browser writes in its type, shape and value later."""

    __slots__ = ()

    @property
    def width(self) -> int:
        return 164

    @property
    def height(self) -> int:
        return 44


class TensorDiagram(Diagram):
    """Constants stay folded into their readers. Tensors take negative ids, which no node has."""

    def tensors(self, node: Node) -> list[Box]:
        return [_tensor_box(node, port) for port in _drawn_ports(node)]

    def link(self, edge: Edge) -> Link:
        link = super().link(edge)
        if edge.carries_data and link.port in _drawn_ports(self._graph[link.source]):
            return link._replace(source=_tensor_id(link.source, link.port), port=0)
        return link


def _drawn_ports(node: Node) -> range:
    is_computed = node.kind in (Kind.OP, Kind.INPUT) and node.data is None
    return range(len(node.outputs) if is_computed else 0)


def _tensor_id(node: int, port: int) -> int:
    return -1 - node * PORTS_PER_NODE - port


def _tensor_box(node: Node, port: int) -> Box:
    box, name = _tensor_id(node.id, port), node.tensor_name(port)
    return TensorBox(
        box,
        name,
        shorten_name(name, _MAX_NAME_CHARACTERS),
        Category.TENSOR,
        links=(Link(node.id, port, box, 0),),
        in_body=node.scope is not None,
    )
