"""IR has no functions, but format 1 traces keep its bodies packed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from passlens.core.dialects.functions import Functions
from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.port_maps import bodies_in, maps_of
from passlens.core.dialects.openvino.files.reader import read_bodies
from passlens.core.errors import ModelError
from passlens.core.graph import Graph, Node, Tensor

_PACKED_CONSTANTS = "body constants"
"""In format 1 traces, the attribute that holds the values of a layer's inner Const layers."""


class IrBodies(Functions):
    def unpack_bodies(self, node: Node) -> Graph | None:
        if node.isolated or b"<layers" not in node.native:
            return None
        attrs, layer = dict(node.attrs), thaw(node.native)
        places = layer.findall(".//layer[@type='Const']/data")
        held = attrs.pop(_PACKED_CONSTANTS, ())
        tensors = dict(zip(places, held if isinstance(held, tuple) else (), strict=False))

        def constant(data: Element, name: str) -> Tensor:
            if not isinstance(tensor := tensors.get(data), Tensor):
                raise ModelError(f"the constant {name} in {node.label} has no value")
            return tensor

        return read_bodies(Path(node.label), replace(node, attrs=attrs), layer, constant)

    def packed_attrs(self, graph: Graph, node: Node) -> Mapping[str, Any]:
        maps = {tag for body in bodies_in(thaw(node.native)) for tag in maps_of(body.tag)}
        attrs = {key: value for key, value in node.attrs.items() if key not in maps}
        constants = tuple(_constants(graph, node))
        return {**attrs, _PACKED_CONSTANTS: constants} if constants else attrs


def _constants(graph: Graph, owner: Node) -> Iterator[Tensor]:
    for node in graph.in_order(graph.owned_by(owner.id)):
        yield from _constants(graph, node) if node.data is None else [node.data]
