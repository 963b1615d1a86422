"""The port maps and back edges that join a layer to its bodies.

The file names a body's Parameters and Results by their layers' ids. The graph holds each map as an
attribute that names them by position, `in0` or `out2`, which no edit or renumbering changes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element

from passlens.core.dialects.openvino.files.parsing import freeze, thaw
from passlens.core.graph import Node, Opaque

_INNER_FIELDS = ("internal_layer_id", "from-layer", "to-layer")


def bodies_in(layer: Element) -> list[Element]:
    return [child for child in layer if child.find("layers") is not None]


def maps_of(body: str) -> tuple[str, str]:
    """The tags for a body: `then_body` has `then_port_map`."""
    prefix = body.removesuffix("body")
    return f"{prefix}port_map", f"{prefix}back_edges"


def take_maps(layer: Element, body: Element) -> dict[str, Opaque]:
    """Move a body's maps out of the layer."""
    places = {key: place for place, key in _places(body.iterfind("layers/layer")).items()}
    taken = {}
    for holder in (child for child in layer if child.tag in maps_of(body.tag)):
        _translate(holder, places)
        taken[holder.tag] = Opaque(freeze(holder), ", ".join(map(_describe, holder)) or "none")
        del holder[:]
    return taken


def put_maps(layer: Element, body: Element, node: Node) -> None:
    keys = _places(body.iterfind("layers/layer"))
    for holder in (child for child in layer if child.tag in maps_of(body.tag)):
        if isinstance(held := node.attrs.get(holder.tag), Opaque):
            holder[:] = thaw(held.data)
            _translate(holder, keys)


def _places(layers: Iterable[Element]) -> dict[str, str]:
    ends = [(layer.get("type"), layer.get("id", "")) for layer in layers]
    return {
        f"{side}{at}": key
        for op, side in (("Parameter", "in"), ("Result", "out"))
        for at, key in enumerate(key for each, key in ends if each == op)
    }


def _translate(holder: Element, names: Mapping[str, str]) -> None:
    for entry in holder:
        for field in _INNER_FIELDS:
            if (old := entry.get(field, "")) in names:
                entry.set(field, names[old])


def _describe(entry: Element) -> str:
    if entry.tag == "edge":
        return f"{entry.get('from-layer')} → {entry.get('to-layer')}"
    ends = [entry.get("purpose") or f"port {entry.get('external_port_id')}"]
    ends.insert(entry.tag == "input", entry.get("internal_layer_id", "?"))
    axis = entry.get("axis")
    return " → ".join(ends) + (f" along axis {axis}" if axis else "")
