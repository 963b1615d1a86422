"""From a graph to an .xml and a .bin."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent

from passlens.core.dialects.openvino.files.layers import (
    describe_port,
    mirror_port,
    name_port,
    set_ports,
    start_layer,
)
from passlens.core.dialects.openvino.files.parsing import freeze, thaw
from passlens.core.dialects.openvino.files.port_maps import bodies_in, put_maps
from passlens.core.dialects.openvino.files.results import result_names, tensor_names
from passlens.core.dialects.openvino.files.spelling import parse_names, spell_names
from passlens.core.dialects.openvino.files.weights import (
    Stored,
    WeightsFile,
    WeightsPlan,
)
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.formats.files import atomic_writes
from passlens.core.graph import Dialect, Graph, Kind, Node, Scope, Value, topological
from passlens.core.graph.bodies import by_scope

_EDGE_FIELDS = ("from-layer", "from-port", "to-layer", "to-port")

Naming = Callable[[Node, str], str]
"""Gives a layer another name than the one that it would have."""


def write(graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
    tensors = [node.data for node in graph if node.data is not None]
    origins = {t.origin.file if isinstance(t.origin, Stored) else None for t in tensors}
    weights_path = path.with_suffix(".bin")
    for origin in filter(None, origins):
        _protect(origin, path, weights_path)
    weights = WeightsPlan(origins.pop() if facts is None and len(origins) == 1 else None)
    net = to_net(graph, facts, weights)
    indent(net, "\t")
    binaries = [weights_path] if tensors or not weights_path.exists() else []
    with atomic_writes(path, *binaries) as (text, *streams):
        text.write(b'<?xml version="1.0"?>\n' + freeze(net) + b"\n")
        for stream in streams:
            weights.write(stream)
    return []


def to_net(
    graph: Graph, facts: FactLookup | None, weights: WeightsPlan, naming: Naming | None = None
) -> Element:
    net = thaw(graph.info.native) if graph.info.native else Element("net", version="11")
    _fill(net, by_scope(graph), None, facts, weights, naming)
    return net


def _protect(origin: WeightsFile, path: Path, weights_path: Path) -> None:
    def same(a: Path, b: Path) -> bool:
        return a.exists() and b.exists() and a.samefile(b)

    if same(origin.path, weights_path) and not same(origin.model, path):
        raise ModelError(
            f"saving as {path} would overwrite {origin.path}, the weights of {origin.model}"
        )


def _fill(
    net: Element,
    scopes: Mapping[Scope | None, Graph],
    scope: Scope | None,
    facts: FactLookup | None,
    weights: WeightsPlan,
    naming: Naming | None,
) -> None:
    """Put a scope's layers into the <net>, or into a body."""
    if (graph := scopes.get(scope)) is None:
        return
    nodes = _written_nodes(graph, edited=facts is not None)
    layers, taken = {}, set[str]()
    for node in nodes:
        layer = layers[node.id] = _layer(node, weights)
        if naming is not None:
            layer.set("name", naming(node, layer.get("name", "")))
        if layer.attrib["id"] in taken:  # it came from another file, or another body
            layer.set("id", "")
        taken.add(layer.attrib["id"])
        for body in bodies_in(layer):
            _fill(body, scopes, Scope(node.id, body.tag), facts, weights, naming)
            put_maps(layer, body, node)
    free = (key for key in map(str, itertools.count(len(taken))) if key not in taken)
    inputs: dict[int, list[Element]] = {}
    outputs: dict[Value, Element] = {}
    for node in nodes:
        layer = layers[node.id]
        layer.set("id", layer.attrib["id"] or next(free))
        inputs[node.id], ports = set_ports(layer, node, len(graph.inputs(node.id)))
        outputs.update((Value(node.id, index), port) for index, port in enumerate(ports))
    _name_tensors(graph, outputs)
    _name_results(graph, layers, outputs)
    if facts is not None:
        for value, port in outputs.items():
            describe_port(port, facts(value))
    edges = []
    for node in nodes:
        for source, port in zip(graph.inputs(node.id), inputs[node.id], strict=True):
            if source is None:
                raise ModelError(f"cannot save {node.label} in IR: one of its inputs is left out")
            if source in outputs:
                if facts is not None or not node.native:
                    mirror_port(port, outputs[source])
                ends = layers[source.node], outputs[source], layers[node.id], port
                edges.append(tuple(end.attrib["id"] for end in ends))
    _child(net, "layers")[:] = layers.values()
    _set_edges(_child(net, "edges"), edges)


def _written_nodes(graph: Graph, edited: bool) -> list[Node]:
    """The layers in order. That of the inputs and of the outputs is part of the interface."""
    order = graph.in_order(node.id for node in graph)
    if edited:
        inner = (graph[at] for at in topological(graph) if graph[at].kind is not Kind.OUTPUT)
        order = [*inner, *graph.of_kind(Kind.OUTPUT)]
    return [
        node
        for node in order
        if node.kind is not Kind.MISSING and (node.kind is not Kind.OUTPUT or graph.inputs(node.id))
    ]


def _layer(node: Node, weights: WeightsPlan) -> Element:
    try:
        if node.dialect is not Dialect.OPENVINO:
            raise ModelError(f"OpenVINO has no form of this {node.dialect} {node.op}")
        return start_layer(node, weights)
    except ModelError as error:
        raise ModelError(f"cannot save {node.label} in IR: {error}") from error


def _name_tensors(graph: Graph, ports: dict[Value, Element]) -> None:
    """Move each Result's names to the tensor that it now reads."""
    fetched: defaultdict[Value, list[str]] = defaultdict(list)
    for result in graph.of_kind(Kind.OUTPUT):
        for value in filter(None, graph.inputs(result.id)):
            fetched[value] += result_names(result, graph[value.node], value.port)
    claimed = {name for names in fetched.values() for name in names}
    for value, port in ports.items():
        node, wanted = graph[value.node], fetched.get(value, [])
        own = tensor_names(node.outputs[value.port])
        kept = [n for n in own if n in wanted or n not in claimed or node.kind is Kind.INPUT]
        name_port(port, list(dict.fromkeys([*kept, *wanted])))


def _name_results(graph: Graph, layers: dict[int, Element], ports: dict[Value, Element]) -> None:
    """A Result goes by its tensor's first name, unless it lists names of its own."""
    for result in graph.of_kind(Kind.OUTPUT):
        for value in filter(None, graph.inputs(result.id)):
            names = result_names(result, graph[value.node], value.port)
            if value not in ports or result.name not in names:
                continue
            layer = layers[result.id]
            stated = parse_names(layer.get("output_names") or ports[value].get("names", ""))
            if stated[:1] != [result.name]:
                layer.set("output_names", spell_names(dict.fromkeys([result.name, *names])))


def _set_edges(holder: Element, edges: list[tuple[str, ...]]) -> None:
    """Keep the edges that remain in their old order, and add the new ones after them."""
    wanted = dict.fromkeys(edges)
    old = {tuple(edge.get(field, "") for field in _EDGE_FIELDS): edge for edge in holder}
    holder[:] = [edge for key, edge in old.items() if key in wanted]
    for key in wanted:
        if key not in old:
            SubElement(holder, "edge", dict(zip(_EDGE_FIELDS, key, strict=True)))


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    return SubElement(parent, tag) if child is None else child
