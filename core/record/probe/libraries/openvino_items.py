"""An OpenVINO model as the log's items, from its nodes or from an IR file.

An item is one layer, as JSON: its key, its XML, and the key and port of each input. A Const's
offset is into the log's data.

A live model is read node by node. Cloning it would use up the numbers from which OpenVINO makes
names, and serialising it would infer its shapes again: the program could see either.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from ..log import Log

_IN_FILES = {"Constant": "Const", "PRelu": "PReLU", "Relu": "ReLU", "Softmax": "SoftMax"}
_KINDS = {"Const": "weight", "Parameter": "input", "Result": "output"}
_PRECISIONS = {"boolean": "BOOL", "f16": "FP16", "f32": "FP32", "f64": "FP64"}
_BODIES = {"If": ("then_", "else_"), "Loop": ("",), "TensorIterator": ("",)}
_SLICING = ("axis", "start", "end", "stride", "part_size")
_DECOMPRESSION = "decompression"


class Layer(NamedTuple):
    """`sources` has the key of each input's layer, and the index of the output there."""

    op: str
    name: str
    xml: str
    sources: tuple[tuple[Hashable, int], ...]


def by_name(layers: Mapping[Any, Layer]) -> dict[str, Layer]:
    """The layers under keys that last from one state of a model to the next."""
    counts, taken = Counter(layer.name for layer in layers.values()), Counter[str]()
    keys = {}
    for at, layer in layers.items():
        key = layer.name
        if counts[key] > 1:
            about = layer.xml, [layers[source].name for source, _ in layer.sources]
            key += "\0" + hashlib.sha256(ascii(about).encode()).hexdigest()[:8]
            taken[key] += 1
            key += f"\0{taken[key]}"
        keys[at] = key
    return {
        keys[at]: Layer(*layer[:3], tuple((keys[source], port) for source, port in layer.sources))
        for at, layer in layers.items()
    }


def item_of(log: Log, key: str, layer: Layer) -> int:
    return log.item(
        _KINDS.get(layer.op, "node"), json.dumps([key, layer.xml, layer.sources]).encode()
    )


def layers_in_file(log: Log, xml: bytes, weights: bytes) -> dict[str, Layer]:
    net = fromstring(xml)
    for layer in net.iter("layer"):
        for data in layer.findall("data") if layer.get("type") == "Const" else ():
            start, size = int(data.get("offset", 0)), int(data.get("size", 0))
            data.set("offset", str(log.store(memoryview(weights)[start : start + size])[0]))
    for element in net.iter():
        element.text, element.tail = (element.text or "").strip(), None
        for notes in element.findall("rt_info"):  # passes keep their working notes here
            notes[:] = [note for note in notes if note.get("name") == _DECOMPRESSION]
            if not len(notes):
                element.remove(notes)
    own = {layer.attrib.pop("id"): layer for layer in net.findall("layers/layer")}
    outputs = {
        (at, port.attrib["id"]): (at, index)
        for at, layer in own.items()
        for index, port in enumerate(layer.findall("output/port"))
    }
    ends = (edge.attrib for edge in net.findall("edges/edge"))
    feeds = {(e["to-layer"], e["to-port"]): outputs[e["from-layer"], e["from-port"]] for e in ends}
    layers = {
        at: _layer(layer, (feeds[at, port.attrib["id"]] for port in layer.findall("input/port")))
        for at, layer in own.items()
    }
    return by_name(layers)


def as_live(
    dumps: list[Mapping[str, Layer]], before: Mapping[str, Layer], after: Mapping[str, Layer]
) -> list[dict[str, Layer]]:
    """The dumps of a repeated call, spelt as the live model was before and after the real one.

    A file spells a layer a little differently, and new nodes were given other numbers.
    """
    first, keys = _aligned(dumps[0], before), _aligned(dumps[-1], after)
    taken = set(keys.values())
    keys = {**{own: live for own, live in first.items() if live not in taken}, **keys}
    taken = set(keys.values())

    def key_of(own: Any) -> str:
        return keys.get(own) or own + "\0" * (own in taken)

    def rekeyed(layer: Layer) -> Layer:
        return layer._replace(sources=tuple((key_of(at), port) for at, port in layer.sources))

    twins: dict[tuple[str, Layer], Layer] = {}
    for dump, live in ((dumps[-1], after), (dumps[0], before)):
        for own, layer in dump.items():
            twin = live.get(key_of(own))
            if twin and (twin.op, twin.sources) == (layer.op, rekeyed(layer).sources):
                twins[own, layer] = twin
    return [
        {key_of(own): twins.get((own, layer)) or rekeyed(layer) for own, layer in dump.items()}
        for dump in dumps
    ]


def _aligned(dump: Mapping[str, Layer], live: Mapping[str, Layer]) -> dict[str, str]:
    """The live key of each layer, found by walking back from the ends of both."""
    ends = [
        [key for key, layer in each.items() if layer.op in ("Result", "Assign")]
        for each in (dump, live)
    ]
    waiting: list[tuple[Any, Any]] = [(key, key) for key in ends[0] if key in live]
    waiting += zip((k for k in ends[0] if k not in live), (k for k in ends[1] if k not in dump))
    keys, taken = {}, set()
    for own, other in waiting:
        if own not in keys and other not in taken and dump[own].op == live[other].op:
            keys[own] = other
            taken.add(other)
            waiting += ((a, b) for (a, _), (b, _) in zip(dump[own].sources, live[other].sources))
    return keys


def nodes_of(model: Any) -> dict[int, Any]:
    """By their instance ids: the inputs in order, the rest by age, and the outputs in order."""
    ops = {node.get_instance_id(): node for node in model.get_ops()}
    inputs, outputs = (
        {node.get_instance_id(): node for node in ends}
        for ends in (model.get_parameters(), model.get_results())
    )
    return {**inputs, **{at: ops[at] for at in sorted(ops) if at not in outputs}, **outputs}


def nodes_inside(node: Any) -> Iterator[Any]:
    for _, body, _, _ in _bodies(node):
        for inner in body.get_ops():
            yield inner
            yield from nodes_inside(inner)


class NodeEncoder:
    def __init__(self) -> None:
        self._spans: dict[int, tuple[int, int]] = {}

    def forget_weights(self) -> None:
        """The program can write into a constant's array."""
        self._spans = {}

    def layer(self, log: Log, node: Any) -> Layer:
        return _layer(self._element(log, node), _sources(node))

    def _element(self, log: Log, node: Any) -> Element:
        op, version = node.get_type_name(), node.get_type_info().version_id or "extension"
        layer = Element("layer", name=node.get_friendly_name(), type=_IN_FILES.get(op, op))
        layer.set("version", version)
        if fields := self._fields(log, node, op):
            SubElement(layer, "data", fields)
        if op == "Convert" and f"{_DECOMPRESSION}_0" in node.get_rt_info():
            SubElement(SubElement(layer, "rt_info"), "attribute", name=_DECOMPRESSION, version="0")
        inputs, outputs = node.input_values(), node.outputs()
        if op == "Result" and (names := _names(outputs.pop())):
            layer.set("output_names", names)
        for tag, first, tensors in (("input", 0, inputs), ("output", len(inputs), outputs)):
            if tensors:
                ports = (_port(at, each, tag) for at, each in enumerate(tensors, first))
                SubElement(layer, tag).extend(list(ports))
        for prefix, body, given, taken in _bodies(node):
            layer.extend(_maps(node, prefix, body, given, taken))
            layer.append(self._body(log, f"{prefix}body", body))
        return layer

    def _fields(self, log: Log, node: Any, op: str) -> dict[str, str]:
        if op == "Parameter":
            shape = str(node.get_partial_shape()).strip("[]")
            return {"shape": shape, "element_type": node.get_element_type().get_type_name()}
        if op == "Constant":
            kind, shape = node.get_output_element_type(0).get_type_name(), node.get_output_shape(0)
            if (at := node.get_instance_id()) not in self._spans:
                is_empty = kind == "string" or 0 in shape
                self._spans[at] = log.store(b"" if is_empty else node.data.tobytes())
            offset, size = map(str, self._spans[at])
            return {"element_type": kind, "shape": _spelt([*shape]), "offset": offset, "size": size}
        try:
            attributes = {} if op in _BODIES else node.get_attributes()
        except Exception:  # an extension's attributes may be of types that Python lacks
            return {}
        return {name: _spelt(value) for name, value in attributes.items()}

    def _body(self, log: Log, tag: str, model: Any) -> Element:
        body, nodes = Element(tag), nodes_of(model)
        layers, edges = SubElement(body, "layers"), SubElement(body, "edges")
        for at, node in nodes.items():
            layers.append(layer := self._element(log, node))
            layer.set("id", str(at))
            for port, (source, index) in enumerate(_sources(node)):
                ends = source, nodes[source].get_input_size() + index, at, port
                fields = zip(("from-layer", "from-port", "to-layer", "to-port"), map(str, ends))
                SubElement(edges, "edge", dict(fields))
        return body


def _layer(layer: Element, sources: Iterable[tuple[Hashable, int]]) -> Layer:
    xml = tostring(layer, encoding="unicode")
    return Layer(layer.attrib["type"], layer.get("name", ""), xml, tuple(sources))


def _sources(node: Any) -> list[tuple[int, int]]:
    return [(each.get_node().get_instance_id(), each.get_index()) for each in node.input_values()]


def _names(tensor: Any) -> str:
    return ",".join(name.replace(",", "\\,") for name in sorted(tensor.get_names()))


def _port(at: int, tensor: Any, side: str) -> Element:
    kind, shape = tensor.get_element_type().get_type_name(), tensor.get_partial_shape()
    port = Element("port", id=str(at), precision=_PRECISIONS.get(kind, kind.upper()))
    if side == "output" and (names := _names(tensor)):
        port.set("names", names)
    for size in str(shape).strip("[].").split(",") if shape.rank.is_static and len(shape) else ():
        SubElement(port, "dim").text = size if size.isdecimal() else "-1"
    return port


def _spelt(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ", ".join(map(_spelt, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.17g}"
    return str(value.get_type_name() if hasattr(value, "get_type_name") else value)


def _bodies(node: Any) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each with the prefix of its tags, and the descriptions of its inputs and outputs."""
    prefixes = _BODIES.get(node.get_type_name(), ()) if hasattr(node, "set_function") else ()
    for at, prefix in enumerate(prefixes):
        which = [at] if prefix else []
        ports = node.get_input_descriptions(*which), node.get_output_descriptions(*which)
        yield prefix, node.get_function(*which), *ports


def _maps(node: Any, prefix: str, body: Any, given: Any, taken: Any) -> list[Element]:
    inputs, outputs = (
        [str(end.get_instance_id()) for end in ends]
        for ends in (body.get_parameters(), body.get_results())
    )
    ports, back = Element(f"{prefix}port_map"), Element("back_edges")

    def join(side: str, port: int, layer: str, description: object = None) -> Element:
        own = {k: str(getattr(description, k)) for k in _SLICING if hasattr(description, k)}
        return SubElement(ports, side, own, external_port_id=str(port), internal_layer_id=layer)

    for each in given:
        join("input", each.input_index, layer := inputs[each.body_parameter_index], each)
        if hasattr(each, "body_value_index"):
            ends = {"from-layer": outputs[each.body_value_index], "to-layer": layer}
            SubElement(back, "edge", ends)
    for each in taken:
        first = 0 if prefix else node.get_input_size()
        join("output", first + each.output_index, outputs[each.body_value_index], each)
    if node.get_type_name() == "Loop":
        count, condition = node.get_special_body_ports()
        if count >= 0:
            join("input", -1, inputs[count]).set("purpose", "current_iteration")
        if condition >= 0:
            join("output", -1, outputs[condition]).set("purpose", "execution_condition")
    return [ports, back] if len(back) else [ports]
