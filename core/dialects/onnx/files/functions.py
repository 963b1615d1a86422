"""A model's local functions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import onnx

from passlens.core.dialects.onnx.files.attributes import bodies_of

FunctionKey: TypeAlias = tuple[str, str, str]
Functions: TypeAlias = Mapping[FunctionKey, onnx.FunctionProto]


def domain_of(named: onnx.NodeProto | onnx.FunctionProto | onnx.OperatorSetIdProto) -> str:
    return "" if named.domain == "ai.onnx" else named.domain


def callee(node: onnx.NodeProto) -> FunctionKey:
    return domain_of(node), node.op_type, node.overload


def key_of(function: onnx.FunctionProto) -> FunctionKey:
    return domain_of(function), function.name, function.overload


def function_name(key: FunctionKey) -> str:
    """What the graph calls it: `local.Gate`, or with an overload `local.Gate:fast`."""
    domain, name, overload = key
    return f"{domain}." * bool(domain) + name + f":{overload}" * bool(overload)


def with_bodies(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and those in their bodies at any depth."""
    queue = list(nodes)
    for node in queue:
        yield node
        queue += (n for each in node.attribute for _, body in bodies_of(each) for n in body.node)


def reachable(nodes: Iterable[onnx.NodeProto], functions: Functions) -> set[FunctionKey]:
    """The functions that the nodes call, directly or not."""
    found, queue = set(), [nodes]
    for group in queue:
        for key in map(callee, with_bodies(group)):
            if key in functions and key not in found:
                found.add(key)
                queue.append(functions[key].node)
    return found


def drop_uncalled(model: onnx.ModelProto) -> None:
    """Remove the functions that nothing calls, and the custom domains that nothing uses."""
    functions = {key_of(function): function for function in model.functions}
    called = reachable(model.graph.node, functions)
    nodes = [*model.graph.node, *(node for key in called for node in functions[key].node)]
    used = {"", *map(domain_of, with_bodies(nodes))}
    for at in reversed(range(len(model.functions))):
        if key_of(model.functions[at]) not in called:
            del model.functions[at]
    for at in reversed(range(len(model.opset_import))):
        domain = model.opset_import[at].domain
        if domain not in used and not domain.startswith("ai.onnx"):
            del model.opset_import[at]
