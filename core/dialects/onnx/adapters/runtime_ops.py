"""The ops that onnxruntime adds to ONNX's own domain, such as SimplifiedLayerNormalization."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

import onnx

from passlens.core.dialects.onnx.adapters.onnxruntime_passes import ask_runtime

_DOMAIN = "passlens.onnxruntime"


def excuse_runtime_ops(model: onnx.ModelProto) -> None:
    """Move them to a domain of their own, where onnx's checker lets them be."""
    owners: list[tuple[onnx.ModelProto | onnx.FunctionProto, Iterable[onnx.NodeProto]]]
    owners = [(model, model.graph.node), *((each, each.node) for each in model.functions)]
    for owner, nodes in owners:
        opset = next((each.version for each in owner.opset_import if not each.domain), 0)
        moved = [
            node
            for node in _with_bodies(nodes)
            if not node.domain
            and not _is_standard(node.op_type, opset)
            and _is_in_runtime(node.op_type, opset)
        ]
        for node in moved:
            node.domain = _DOMAIN
        if moved:
            owner.opset_import.add(domain=_DOMAIN, version=1)


def _with_bodies(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for body in (attribute.g, *attribute.graphs):
                yield from _with_bodies(body.node)


@cache
def _is_standard(op: str, opset: int) -> bool:
    return bool(onnx.defs.has(op, opset))


@cache
def _is_in_runtime(op: str, opset: int) -> bool:
    known = map(str.split, ask_runtime("ops"))
    return any(name == op and int(since) <= opset for name, since in known)
