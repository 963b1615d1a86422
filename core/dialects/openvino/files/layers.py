"""From one node to its <layer>, changing only what differs from the layer that was read."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.port_maps import bodies_in, maps_of
from passlens.core.dialects.openvino.files.spelling import (
    DTYPES,
    PRECISIONS,
    element_type,
    parse_names,
    parse_shape,
    spell_attribute,
    spell_names,
)
from passlens.core.dialects.openvino.files.weights import WeightsPlan
from passlens.core.dialects.openvino.inference.opsets import first_opset
from passlens.core.graph import Fact, Kind, Node


def start_layer(node: Node, weights: WeightsPlan) -> Element:
    """The layer with its <data>. A new one has an empty id."""
    layer = thaw(node.native) if node.native else Element("layer", id="", name=node.label)
    if node.kind is not Kind.OUTPUT and node.name:
        layer.set("name", node.name)
    elif not node.native and node.kind is Kind.OUTPUT:
        layer.set("name", f"{node.name}/result")
    layer.set("type", node.op)
    if node.version or not node.native:
        layer.set("version", node.version or first_opset(node.op))
    maps = {tag for body in bodies_in(layer) for tag in maps_of(body.tag)}
    fields = {key: spell_attribute(value) for key, value in node.attrs.items() if key not in maps}
    if node.kind is Kind.CONSTANT and node.data is not None:
        placed = weights.place(node.data)
        if "shape" in fields and parse_shape(fields["shape"]) == node.data.shape:
            del placed["shape"]
        fields |= placed
    elif node.kind is Kind.INPUT and (stated := node.outputs[0].stated) is not None:
        fields |= _restated(fields, stated)
    data = layer.find("data")
    if data is not None:
        data.attrib = fields
    elif fields:
        layer.insert(0, Element("data", fields))
    return layer


def set_ports(layer: Element, node: Node, input_count: int) -> tuple[list[Element], list[Element]]:
    """Give the layer its ports. Their ids stay if they can, since a body's port map uses them."""
    inputs, old_outputs = layer.findall("input/port"), layer.findall("output/port")
    own = () if node.kind is Kind.OUTPUT else node.outputs
    outputs = [thaw(output.native) if output.native else Element("port", id="") for output in own]
    ids = [port.get("id", "") for port in (*inputs, *old_outputs)]
    if (len(inputs), len(old_outputs)) != (input_count, len(outputs)):
        inputs = inputs[:input_count] + [Element("port") for _ in range(input_count - len(inputs))]
        ids = list(map(str, range(input_count + len(outputs))))
    for port, port_id in zip((*inputs, *outputs), ids, strict=True):
        port.set("id", port_id)
    for port, output in zip(outputs, own, strict=True):
        if not output.native:
            port.set("precision", "UNSPECIFIED")
    for tag, ports in (("input", inputs), ("output", outputs)):
        holder = layer.find(tag)
        if holder is not None:
            holder[:] = ports
        elif ports:
            SubElement(layer, tag).extend(ports)
    return inputs, outputs


def describe_port(port: Element, fact: Fact) -> None:
    """State what is known of the port's tensor, and leave the rest."""
    if fact.dtype is not None and fact.dtype in PRECISIONS:
        port.set("precision", PRECISIONS[fact.dtype])
    if fact.shape is not None:
        dims = [Element("dim") for _ in fact.shape]
        for dim, size in zip(dims, fact.shape, strict=True):
            dim.text = str(size if isinstance(size, int) else -1)
        port[:] = [*dims, *(child for child in port if child.tag != "dim")]


def mirror_port(port: Element, source: Element) -> None:
    """Make an input port state what the output port that feeds it does."""
    port.set("precision", source.get("precision", "UNSPECIFIED"))
    dims = [Element("dim") for _ in source.findall("dim")]
    for dim, original in zip(dims, source.findall("dim"), strict=True):
        dim.text = original.text
    port[:] = [*dims, *(child for child in port if child.tag != "dim")]


def name_port(port: Element, names: Sequence[str]) -> None:
    if list(names) == parse_names(port.get("names", "")):
        return
    if names:
        port.set("names", spell_names(names))
    else:
        del port.attrib["names"]


def _restated(fields: dict[str, str], stated: Fact) -> dict[str, str]:
    """The fields of a Parameter that no longer say what `stated` does."""
    changed = {}
    was = DTYPES.get(fields.get("element_type", ""))
    if stated.dtype is not None and (was is None or was != stated.dtype):
        changed["element_type"] = element_type(stated.dtype)
    old = fields.get("shape", "")
    if parse_shape(old) != stated.shape:
        changed["shape"] = "..." if stated.shape is None else spell_attribute(stated.shape)
        if changed["shape"].count(",") == old.count(",") and "..." not in old:
            sizes = zip(changed["shape"].split(","), old.split(","), strict=True)
            kept = (bounds if size == "?" and ".." in bounds else size for size, bounds in sizes)
            changed["shape"] = ",".join(kept)
    return changed
