"""Reads the items of a recorded OpenVINO model, which the probe's `openvino_items.py` describes."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.reader import read_net
from passlens.core.dialects.openvino.files.weights import WeightsFile
from passlens.core.dialects.recorded import Fragment, ItemReader, Links
from passlens.core.graph import CONTROL, Delta, Dialect, Edge, Graph, Kind, Node, Tensor

if TYPE_CHECKING:
    from passlens.core.record.events import Edit, Item

_PATH = Path("the recorded model")


class _Layer(NamedTuple):
    key: str
    xml: str
    sources: list[tuple[str, int]]


class IrItems(ItemReader):
    def __init__(self) -> None:
        self._layers: dict[str, _Layer] = {}
        self._weights: WeightsFile | None = None
        self._tensors: dict[Hashable, Tensor] = {}
        self._outputs: dict[str, str] = {}

    def read(self, gone: Iterable[Item], new: Iterable[Item]) -> Fragment:
        stale, coming = list(gone), {item: _decoded(item) for item in new}
        old = [self._layers.pop(_decoded(item).key) for item in stale]
        for item, layer in coming.items():
            self._layers[layer.key] = layer
            self._weights = self._weights or WeightsFile(_PATH, item.file)
        own = {layer.key: layer for layer in coming.values()}
        # What they read is there too, since it says whether a port is a scalar.
        around = {key: self._layers[key] for each in own.values() for key, _ in each.sources}
        layers = [*own.values(), *(each for key, each in around.items() if key not in own)]
        graph = read_net(_PATH, _net(layers, len(own)), self._tensor)
        self._keep_output_names(graph, list(own.values()))
        names = {
            at: [_tensor_name(layer.key, port) for port in range(len(graph[at].outputs))]
            for at, layer in enumerate(layers)
        }
        was, now = _types(old), _types(own.values())
        other = {name for (name, op), types in now.items() if was.get((name, op), types) != types}
        retyped = [node.id for node in graph if node.name in other]
        return Fragment(graph, {item: at for at, item in enumerate(coming)}, stale, names, retyped)

    def interface(self, items: Iterable[Item]) -> Hashable:
        return frozenset(_decoded(item).key for item in items if item.kind == "input")

    def with_order(self, graph: Graph, delta: Delta) -> Delta:
        """Each Assign has a Sink, as it has when it is read from a file."""
        cut = [e for node in delta.removed for e in graph.out_edges(node.id) if not e.carries_data]
        cut = [edge for edge in cut if graph[edge.target].op == "Sink"]
        assigns = (node for node in delta.added if node.op == "Assign" and node.scope is None)
        free = max((node.id + 1 for node in delta.added), default=0)
        sinks = {
            node.id: Node(at, "Sink", Dialect.OPENVINO, node.label, Kind.OUTPUT, order=at)
            for at, node in enumerate(assigns, free)
        }
        made = (Edge(at, CONTROL, sink.id, CONTROL) for at, sink in sinks.items())
        return replace(
            delta,
            removed=(*delta.removed, *(graph[edge.target] for edge in cut)),
            added=(*delta.added, *sinks.values()),
            removed_edges=(*delta.removed_edges, *cut),
            added_edges=(*delta.added_edges, *made),
        )

    def links(self, item: Item) -> Links:
        layer = _decoded(item)
        ports = range(len(thaw(layer.xml.encode()).findall("output/port")))
        defines = [_tensor_name(layer.key, port) for port in ports]
        return Links(defines, [_tensor_name(*source) for source in layer.sources])

    def is_rewrite(self, edits: Sequence[Edit]) -> bool:
        gone, new = (
            Counter(_decoded(item).xml for items in sides for item in items)
            for sides in ([edit.gone for edit in edits], [edit.new for edit in edits])
        )
        return bool(new - gone)

    def _tensor(self, data: Element, name: str) -> Tensor:
        """Equal values are one tensor, so a trace holds them once."""
        assert self._weights is not None
        if (key := frozenset(data.attrib.items())) not in self._tensors:
            self._tensors[key] = self._weights.tensor(data.attrib, name)
        return self._tensors[key]

    def _keep_output_names(self, graph: Graph, layers: list[_Layer]) -> None:
        """An output with no name goes by the layer that gave it at first, whichever does now."""
        changed = []
        for at, layer in enumerate(layers):
            if (node := graph[at]).kind is Kind.OUTPUT and not node.outputs[0].native:
                name = self._outputs.setdefault(layer.key, node.name)
                changed.append((node, replace(node, name=name)))
        graph.apply(Delta(changed=tuple(changed)))


def _decoded(item: Item) -> _Layer:
    return _Layer(*json.loads(item.encoded))


def _tensor_name(key: str, port: int) -> str:
    return f"{key}:{port}"


def _types(layers: Iterable[_Layer]) -> dict[tuple[str, str], list[str]]:
    """Of the ports of each layer, also in bodies, by its name and its op and count of ports."""
    found = {}
    for layer in (inner for each in layers for inner in thaw(each.xml.encode()).iter("layer")):
        types = [port.get("precision", "") for port in layer.findall("*/port")]
        found[layer.get("name", ""), f"{layer.get('type')}/{len(types)}"] = types
    return found


def _net(layers: list[_Layer], wired: int) -> Element:
    """Only the first `wired` layers get their inputs."""
    net, places = Element("net"), {layer.key: at for at, layer in enumerate(layers)}
    holder, edges = SubElement(net, "layers"), SubElement(net, "edges")
    for at, layer in enumerate(layers):
        holder.append(thaw(layer.xml.encode()))
        holder[at].set("id", str(at))
    for at, layer in enumerate(layers[:wired]):
        for port, (key, index) in zip(holder[at].findall("input/port"), layer.sources, strict=True):
            source = holder[places[key]].findall("output/port")[index]
            start = {"from-layer": str(places[key]), "from-port": source.attrib["id"]}
            SubElement(edges, "edge", start | {"to-layer": str(at), "to-port": port.attrib["id"]})
    return net
