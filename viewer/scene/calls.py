"""The bodies of local ONNX functions, for calls that are drawn open."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from passlens.core.graph import BODY, Dialect, Graph, Kind, Node
from passlens.viewer.scene.captions import shorten
from passlens.viewer.scene.diagram import Box, Diagram, Link, Stroke

if TYPE_CHECKING:
    from onnx import FunctionProto

_FIRST_BOX = 1 << 48
_BOXES_PER_CALL = 1 << 22


def call_of(box: int) -> int | None:
    """The call that a box of a function's body belongs to."""
    return (box - _FIRST_BOX) // _BOXES_PER_CALL if box >= _FIRST_BOX else None


def function_of(graph: Graph, call: Node) -> FunctionProto | None:
    if call.dialect is not Dialect.ONNX or call.kind is not Kind.OP:
        return None
    from onnx import NodeProto

    from passlens.core.dialects.onnx.files.functions import functions_in

    key = call.domain, call.op, NodeProto.FromString(call.native).overload
    return functions_in(graph.info.native).get(key)


def function_body(graph: Graph, call: Node) -> Graph | None:
    if (found := function_of(graph, call)) is None:
        return None
    from passlens.core.dialects.onnx.files.reader import from_nodes

    return from_nodes(found.node, found.input, found.output, graph.info.opsets)


def body_boxes(call: Node, body: Graph, arguments: dict[int, Link]) -> list[Box]:
    """`arguments` are the links into the call, by port. They lead to the body's inputs instead."""
    first = _first_box(call)
    ports = {node.id: port for port, node in enumerate(_ends(body, Kind.INPUT))}
    boxes = []
    for box in Diagram(body).boxes(body).values():
        links = [k._replace(source=first + k.source, target=first + k.target) for k in box.links]
        if box.id in ports and (argument := arguments.get(ports[box.id])):
            links = [argument._replace(target=first + box.id, target_port=0)]
        lines = (f"in {shorten(call.op, 16)}", *box.lines)
        boxes.append(replace(box, id=first + box.id, lines=lines, links=tuple(links), in_body=True))
    return boxes


def result_links(call: Node, body: Graph) -> tuple[Link, ...]:
    results = (_first_box(call) + node.id for node in _ends(body, Kind.OUTPUT))
    return tuple(Link(box, BODY, call.id, BODY, Stroke.BODY) for box in results)


def _first_box(call: Node) -> int:
    return _FIRST_BOX + call.id * _BOXES_PER_CALL


def _ends(body: Graph, kind: Kind) -> list[Node]:
    return [node for node in body.of_kind(kind) if node.scope is None]
