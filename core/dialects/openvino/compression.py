"""Weights that are stored in 16 bits, each behind a Convert that widens it to float32."""

from __future__ import annotations

from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import ml_dtypes
import numpy as np

from passlens.core.graph import Delta, Dialect, DType, Edge, Fact, Graph, Kind, Node, Output, Tensor

_WIDE = np.dtype(np.float32)
_NARROW = np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)


def widens(node: Node, data: Tensor | None) -> bool:
    """Whether the node decompresses these values, which it does exactly."""
    is_convert = node.op == "Convert" and node.attrs.get("destination_type") == "f32"
    return is_convert and data is not None and data.dtype is not None and data.dtype in _NARROW


def widened(data: Tensor) -> Tensor:
    return Tensor(_WIDE, data.shape, lambda: data.array.astype(_WIDE))


def kept_compressed(delta: Delta, graph: Graph) -> Delta:
    """An edit that takes compressed weights away stores its own so too, if they lose nothing."""
    narrow = _displaced_type(delta, graph)
    added, edges = {node.id: node for node in delta.added}, list(delta.added_edges)
    if not any(node.data is not None for node in delta.added):
        return delta
    for node in delta.added:
        if narrow is not None and (data := _narrowed(node, narrow)) is not None:
            at, name = max(added) + 1, f"{node.name}_compressed"
            while graph.name_count(name):
                name += "_"
            added[at] = replace(node, id=at, name=name, data=data, outputs=(Output(),))
            output = replace(node.outputs[0], stated=Fact.of(_WIDE, data.shape))
            convert = replace(node, op="Convert", kind=Kind.OP, version="opset1", data=None)
            added[node.id] = replace(convert, attrs={"destination_type": "f32"}, outputs=(output,))
            edges.append(Edge(at, 0, node.id, 0))
    for source, _, target, _ in edges:
        if source in added and target in added and widens(added[target], added[source].data):
            added[target] = replace(added[target], native=added[target].native or _marked_layer())
    return replace(delta, added=tuple(added.values()), added_edges=tuple(sorted(edges)))


def _displaced_type(delta: Delta, graph: Graph) -> DType | None:
    for edge in delta.removed_edges:
        if (node := graph[edge.source]).op == "Convert" and node.dialect is Dialect.OPENVINO:
            for source in graph.predecessors(node.id):
                if (data := graph[source].data) is not None and widens(node, data):
                    return data.dtype
    return None


def _narrowed(node: Node, dtype: DType) -> Tensor | None:
    data = node.data
    if node.kind is not Kind.CONSTANT or data is None or data.dtype != _WIDE or data.size < 2:
        return None
    wide = data.array
    with np.errstate(over="ignore"):
        narrow = wide.astype(dtype)
    return Tensor.of(narrow) if narrow.astype(_WIDE).tobytes() == wide.tobytes() else None


def _marked_layer() -> bytes:
    """By this mark OpenVINO's plugins know to keep the weights in 16 bits."""
    from passlens.core.dialects.openvino.files.parsing import freeze  # the writer imports us

    layer = Element("layer", id="")
    SubElement(SubElement(layer, "rt_info"), "attribute", name="decompression", version="0")
    return freeze(layer)
