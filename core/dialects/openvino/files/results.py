"""The names by which users fetch a model's outputs.

A Result node's one `Output` keeps all of them in `native`, so they follow it when it is rewired.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.spelling import parse_names, spell_names
from passlens.core.errors import unknown_name
from passlens.core.graph import Dialect, Kind, Node, Output, Value


def tensor_names(output: Output) -> list[str]:
    aliases = parse_names(thaw(output.native).get("names", ""))[1:] if output.native else []
    return [output.name, *aliases] if output.name else aliases


def result_names(result: Node, source: Node, port: int) -> list[str]:
    """The names that the tensor which a Result now reads must carry."""
    names = parse_names(result.outputs[0].native.decode())
    return names or ([] if result.name == _layer_name(source, port) else [result.name])


def name_result(result: Node, layer: Element, source: Node, port: int) -> Node:
    tensor = source.outputs[port]
    names = parse_names(layer.get("output_names", "")) or tensor_names(tensor)
    output = Output(stated=tensor.stated, native=spell_names(names).encode())
    return replace(result, name=names[0] if names else _layer_name(source, port), outputs=(output,))


def select_results(
    nodes: dict[int, Node], sources: dict[int, list[Value]], wanted: Sequence[str]
) -> None:
    """Replace the Results by those of the wanted tensors, in that order."""
    first_free = max(nodes) + 1
    results = [nodes.pop(at) for at in list(nodes) if nodes[at].kind is Kind.OUTPUT]
    known: dict[str, tuple[Value, Node | None]] = {}
    for node in nodes.values():
        for port in range(len(node.outputs)):
            known.setdefault(_layer_name(node, port), (Value(node.id, port), None))
    for node in nodes.values():
        for port, output in enumerate(node.outputs):
            known.update(dict.fromkeys(tensor_names(output), (Value(node.id, port), None)))
    for result in results:
        (value,) = sources.pop(result.id)
        names = [result.name, *result_names(result, nodes[value.node], value.port)]
        known.update(dict.fromkeys(names, (value, result)))
    for order, name in enumerate(dict.fromkeys(wanted), first_free):
        if name not in known:
            raise unknown_name("output", name, known)
        value, kept = known[name]
        if kept is None:
            stated = nodes[value.node].outputs[value.port].stated
            output = Output(stated=stated, native=spell_names([name]).encode())
            kept = Node(order, "Result", Dialect.OPENVINO, name, Kind.OUTPUT, outputs=(output,))
        nodes[kept.id] = replace(kept, name=name, version="opset1", order=order)
        sources[kept.id] = [value]


def _layer_name(node: Node, port: int) -> str:
    """What OpenVINO calls a tensor that has no name of its own."""
    name = node.name or node.label
    return f"{name}.{port}" if len(node.outputs) > 1 else name
