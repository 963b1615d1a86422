"""Which entry of the checkpoint each variable gets, going by the ops that would restore it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from passlens.core.dialects.tensorflow.files.references import Reference

ASSIGNMENTS = ("Assign", "AssignVariableOp")
_MOST_COPIES = 8


class Stored(NamedTuple):
    key: bytes
    part: bytes


def stored_variables(meta_graph: Any) -> dict[str, Stored]:
    """By the name of the variable's node. TensorFlow 1 restores in the graph, and 2 in a call."""
    graph_def = meta_graph.graph_def
    nodes = {node.name: node for node in graph_def.node}
    found = dict(_restored(nodes))
    if (call := nodes.get(Reference.parse(meta_graph.saver_def.restore_op_name).name)) is None:
        return found
    for function in graph_def.library.function:
        if "f" in call.attr and function.signature.name == call.attr["f"].func.name:
            arguments = (argument.name for argument in function.signature.input_arg)
            passed = dict(zip(arguments, call.input, strict=False))
            for name, stored in _restored({node.name: node for node in function.node_def}):
                if name in passed:
                    found[Reference.parse(passed[name]).name] = stored
    return found


def _restored(nodes: Mapping[str, Any]) -> Iterator[tuple[str, Stored]]:
    for node in nodes.values():
        if node.op not in ASSIGNMENTS or len(node.input) < 2:
            continue
        source, port = _source(nodes, node.input[1])
        if source is None or source.op != "RestoreV2" or len(source.input) < 3:
            continue
        keys, parts = (_strings(_source(nodes, text)[0]) for text in source.input[1:3])
        if port < len(keys):
            stored = Stored(keys[port], parts[min(port, len(parts) - 1)] if parts else b"")
            yield node.input[0].partition(":")[0], stored


def _source(nodes: Mapping[str, Any], text: str) -> tuple[Any, int]:
    """The node and port behind any Identity. A function spells them `name:tensors:3`."""
    for _ in range(_MOST_COPIES):
        node = nodes.get(text.partition(":")[0])
        if node is None or node.op != "Identity" or not node.input:
            break
        text = node.input[0]
    return node, max(Reference.parse(text).port, 0)


def _strings(node: Any) -> Any:
    return node.attr["value"].tensor.string_val if node and "value" in node.attr else ()
