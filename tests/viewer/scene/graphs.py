"""Graphs to draw, changes to make to them, and what must hold of any sheet."""

from itertools import pairwise
from pathlib import Path

import passlens.assets
from passlens.core.debugger import Debugger, Status, Step, internals, load
from passlens.core.graph import Delta, Dialect, Edge, Graph, Kind, ModelInfo, Node
from passlens.core.rewrite.draft import Draft
from passlens.viewer.scene.diagram import Diagram
from tests.sketch import Sketch


def tour():
    return load(Path(passlens.assets.__file__).parent / "examples" / "tour.pbtxt")


def chain(length, *, shortcut=False):
    """Node n is the nth Relu. With `shortcut`, a last node also reads the input."""
    sketch = Sketch()
    first = last = sketch.input("x", [1, 4])
    for _ in range(length):
        last = sketch.op("Relu", last)
    return sketch.debugger(sketch.op("AddV2", last, first) if shortcut else last)


def wired(count, pairs):
    """Nodes 0 to `count` - 1, joined by (source, target) pairs, which may form cycles."""
    ports = dict.fromkeys(range(count), -1)
    edges = []
    for source, target in pairs:
        ports[target] += 1
        edges.append(Edge(source, 0, target, ports[target]))
    nodes = [Node(at, "Op" + "x" * (at % 17), Dialect.TENSORFLOW, f"n{at}") for at in range(count)]
    return Debugger(Graph(ModelInfo(Dialect.TENSORFLOW), nodes, edges))


def enact(debugger, delta):
    internals(debugger).history.append(Step("clean-up", Status.APPLIED, 0, (), (), delta=delta))
    debugger.redo()


def splice(graph, edge, count=1, op="Tanh"):
    """A delta that puts a chain of new nodes in an edge."""
    new = [Node(graph.next_id + at, op, Dialect.TENSORFLOW) for at in range(count)]
    path = pairwise([edge.source, *(node.id for node in new)])
    edges = [Edge(source, 0, target, 0) for source, target in path]
    edges.append(Edge(new[-1].id, 0, edge.target, edge.target_port))
    return Delta(added=tuple(new), removed_edges=(edge,), added_edges=tuple(edges))


def bypass(graph, node):
    """A delta after which a node's readers read its first input."""
    draft, source = Draft(graph), graph.inputs(node)[0]
    for edge in graph.out_edges(node):
        draft.cut(edge)
        draft.join(Edge(*source, edge.target, edge.target_port))
    return draft.finish()


def spots(sheet):
    return {node: placed.spot for node, placed in sheet.placed.items()}


def heights(sheet):
    return {key: sheet.height(key) for key in sheet.keys}


def assert_no_overlap(sheet):
    for row in sheet.rows.values():
        ordered = sorted((sheet.placed[box] for box in row.boxes), key=lambda each: each.spot.x)
        for left, right in pairwise(ordered):
            assert right.spot.x - left.spot.x >= (left.width + right.width) / 2


def assert_draws(sheet, graph, drawing=Diagram):
    """The sheet holds exactly the graph's boxes, and a route for each link."""
    wanted = drawing(graph).boxes(graph)
    assert {node: placed.box for node, placed in sheet.placed.items()} == wanted
    assert all(link in sheet.routes for box in wanted.values() for link in box.links)
    assert {node.id for node in graph.of_kind(Kind.OP)} <= sheet.placed.keys()
    assert_no_overlap(sheet)
