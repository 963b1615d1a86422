"""From IR to a graph. A node's `native` is its <layer>, and an output's is its <port>.

IR writes a scalar and a tensor of unknown rank alike. A port with no dimensions is read as a scalar
only if the layer's inputs rule out the other meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element

from passlens.core.dialects.openvino.files.parsing import freeze, parse_net
from passlens.core.dialects.openvino.files.port_maps import bodies_in, take_maps
from passlens.core.dialects.openvino.files.results import name_result, select_results
from passlens.core.dialects.openvino.files.spelling import (
    DTYPES,
    parse_dim,
    parse_names,
    parse_shape,
)
from passlens.core.dialects.openvino.files.weights import WeightsFile
from passlens.core.errors import ModelError
from passlens.core.graph import (
    BODY,
    CONTROL,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Output,
    Scope,
    Shape,
    Tensor,
    Value,
)
from passlens.core.graph.bodies import placed

_KINDS = {"Parameter": Kind.INPUT, "Const": Kind.CONSTANT, "Result": Kind.OUTPUT}

Constants: TypeAlias = Callable[[Element, str], Tensor]
"""Gives the value of a Const from its <data> and its name."""


def read(path: Path, outputs: Sequence[str]) -> Graph:
    net = parse_net(path)
    weights = WeightsFile(path)
    graph = read_net(path, net, lambda data, name: weights.tensor(data.attrib, name), outputs)
    graph.info = replace(graph.info, native=freeze(net))
    graph.files = frozenset({weights.path.absolute()})
    graph.revision, graph.original_weight_bytes = 0, graph.weight_bytes
    return graph


def read_bodies(path: Path, owner: Node, layer: Element, constants: Constants) -> Graph:
    """The owner as node 0, and its bodies, which are taken out of the layer."""
    attrs, nodes, edges = dict(owner.attrs), list[Node](), list[Edge]()
    for body in bodies_in(layer):
        attrs |= take_maps(layer, body)
        first, inner = len(nodes) + 1, read_net(path, body, constants)
        for node in map(inner.__getitem__, range(len(inner))):
            at = first + node.id
            scope = node.scope and Scope(first + node.scope.owner, node.scope.name)
            nodes.append(replace(node, id=at, scope=scope or Scope(0, body.tag)))
            if node.kind is Kind.OUTPUT and scope is None:
                edges.append(Edge(at, BODY, 0, BODY))
        edges += (Edge(first + source, a, first + to, b) for source, a, to, b in inner.edges())
    bare = replace(owner, id=0, scope=None, attrs=attrs, native=freeze(layer), isolated=True)
    return Graph(ModelInfo(Dialect.OPENVINO), [bare, *nodes], edges)


def read_net(path: Path, net: Element, constants: Constants, outputs: Sequence[str] = ()) -> Graph:
    """Take the layers out of the <net>, or out of a body."""
    layers = net.findall("layers/layer")
    sources, missing = _sources(path, net, layers)
    nodes = {node.id: node for node in missing}
    for at, layer in enumerate(layers):
        inputs = [(nodes.get(value.node), value.port) for value in sources[at]]
        nodes[at] = _node(path, at, layer, constants, _gives_scalars(layer, inputs))
    for at, layer in enumerate(layers):
        if nodes[at].kind is Kind.OUTPUT:
            if len(sources[at]) != 1:
                raise ModelError(f"{path}: the Result {nodes[at].label} must have one input")
            source, port = sources[at][0]
            nodes[at] = name_result(nodes[at], layer, nodes[source], port)
    if outputs:
        select_results(nodes, sources, outputs)
    edges = [Edge(*value, at, port) for at in sources for port, value in enumerate(sources[at])]
    # A model's state is as much its result as its outputs are, so a clean-up must keep it.
    assigns = [node for node in nodes.values() if node.op == "Assign"]
    for at, node in enumerate(assigns, max(nodes, default=0) + 1):
        nodes[at] = Node(at, "Sink", Dialect.OPENVINO, node.label, Kind.OUTPUT, order=at)
        edges.append(Edge(node.id, CONTROL, at, CONTROL))
    for holder in net.findall("layers"):
        del holder[:]
    owners = [at for at, layer in enumerate(layers) if bodies_in(layer) and at in nodes]
    parts = {at: read_bodies(path, nodes[at], layers[at], constants) for at in owners}
    nodes |= {at: replace(part[0], id=at) for at, part in parts.items()}
    graph = Graph(ModelInfo(Dialect.OPENVINO), nodes.values(), edges)
    for at, part in parts.items():  # numbered last, since autosaves count on the others' ids
        graph.apply(placed(part, graph.next_id, graph[at]))
    return graph


def _sources(
    path: Path, net: Element, layers: list[Element]
) -> tuple[dict[int, list[Value]], list[Node]]:
    """What each layer reads, and stand-ins for what nothing produces."""
    produced: dict[tuple[str | None, str | None], Value] = {}
    ids: set[str] = set()
    for at, layer in enumerate(layers):
        if not (key := layer.get("id")) or not layer.get("type"):
            raise ModelError(f'{path}: the layer "{layer.get("name", "")}" lacks an id or a type')
        if key in ids:
            raise ModelError(f"{path} has more than one layer with the id {key}")
        ids.add(key)
        for index, port in enumerate(layer.findall("output/port")):
            produced[key, port.get("id")] = Value(at, index)
    feeds: dict[tuple[str | None, str | None], tuple[str | None, str | None]] = {}
    for edge in net.findall("edges/edge"):
        start = edge.get("from-layer"), edge.get("from-port")
        end = edge.get("to-layer"), edge.get("to-port")
        if feeds.setdefault(end, start) != start:
            raise ModelError(f"{path} has two edges into port {end[1]} of layer {end[0]}")
    absent: dict[str, int] = {}
    sources: dict[int, list[Value]] = {at: [] for at in range(len(layers))}
    for at, layer in enumerate(layers):
        for port in layer.findall("input/port"):
            feed = feeds.get((layer.get("id"), port.get("id")))
            value = produced.get(feed) if feed else None
            if value is None:
                unfed = f"{layer.get('name', '')} port {port.get('id')}"
                name = f"layer {feed[0]} port {feed[1]}" if feed else unfed
                value = Value(absent.setdefault(name, len(layers) + len(absent)))
            sources[at].append(value)
    missing = [
        Node(at, "Missing", Dialect.OPENVINO, name, Kind.MISSING, order=at)
        for name, at in absent.items()
    ]
    return sources, missing


def _node(path: Path, at: int, layer: Element, constants: Constants, gives_scalars: bool) -> Node:
    op, name = layer.attrib["type"], layer.get("name", "")
    kind = _KINDS.get(op, Kind.OP)
    data = layer.find("data")
    attrs: dict[str, Any] = {} if data is None else dict(data.attrib)
    outputs = [_output(port, gives_scalars) for port in layer.findall("output/port")]
    tensor = None
    if kind is Kind.CONSTANT:
        tensor = constants(Element("data") if data is None else data, name)
    if kind in (Kind.INPUT, Kind.CONSTANT):
        if len(outputs) != 1:
            raise ModelError(f"{path}: the {op} {name} must have one output")
        attrs = {key: text for key, text in attrs.items() if key not in ("offset", "size")}
        stated = Fact(
            DTYPES.get(attrs.get("element_type", "")), parse_shape(attrs.get("shape", ""))
        )
        outputs = [replace(outputs[0], stated=stated)]
    return Node(
        at,
        op,
        Dialect.OPENVINO,
        name,
        kind,
        attrs,
        tuple(outputs),
        version=layer.get("version", ""),
        order=at,
        data=tensor,
        native=freeze(layer),
    )


def _output(port: Element, gives_scalars: bool) -> Output:
    shape = Shape(parse_dim(dim.text or "") for dim in port.findall("dim"))
    stated = Fact(DTYPES.get(port.get("precision", "")), shape if shape or gives_scalars else None)
    return Output(next(iter(parse_names(port.get("names", ""))), ""), stated, freeze(port))


def _gives_scalars(layer: Element, inputs: list[tuple[Node | None, int]]) -> bool:
    """Whether a port with no <dim> is a scalar. IR writes an unknown rank in the same way.

    The rank is known if the inputs' shapes are, and no input can hold axes chosen at run time.
    """
    if not inputs or layer.find(".//layers") is not None:
        return False
    first = None
    for index, (node, port) in enumerate(inputs):
        stated = None if node is None else node.outputs[port].stated
        if node is None or stated is None or stated.shape is None or stated.shape.static is None:
            return False
        if index == 0:
            first = stated.shape
        elif node.kind is not Kind.CONSTANT and (first or stated.shape):
            return False
    return True
