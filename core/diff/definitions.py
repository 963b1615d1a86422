"""What a model's operations mean: its opsets and its functions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from passlens.core.graph import Dialect, Graph, ModelInfo


def functions(info: ModelInfo) -> dict[str, bytes]:
    """Each function's definition, by the op that calls it."""
    found: dict[str, bytes] = {}
    for function in _holder(info)[1]:
        op = _op_of(function, info)
        found[op] = found.get(op, b"") + function.SerializeToString(deterministic=True)
    return found


def opsets_in_use(graph: Graph) -> dict[str, int]:
    domains = {"", *(node.domain for node in graph)}
    return {domain: version for domain, version in graph.info.opsets.items() if domain in domains}


def redefined(before: Graph, after: Graph) -> list[str]:
    """The opsets and functions that both models have, in different versions."""
    old, new = functions(before.info), functions(after.info)
    opsets = [
        f"opset {domain or 'ai.onnx'} {version} to {after.info.opsets[domain]}"
        for domain, version in opsets_in_use(before).items()
        if after.info.opsets.get(domain, version) != version
    ]
    return [*opsets, *(f"function {op}" for op in old if new.get(op, old[op]) != old[op])]


def with_both(before: ModelInfo, after: ModelInfo) -> ModelInfo:
    """`after`, with what else the nodes of `before` need while some of them are still there."""
    message, own = _holder(after)
    present = {_op_of(function, after) for function in own}
    lacking = [each for each in _holder(before)[1] if _op_of(each, before) not in present]
    own.extend(lacking)
    native = message.SerializeToString(deterministic=True) if lacking else after.native
    return replace(after, opsets={**before.opsets, **after.opsets}, native=native)


def _holder(info: ModelInfo) -> tuple[Any, Any]:
    """The model's own message, and the list of functions inside it."""
    if info.format is Dialect.ONNX:
        from onnx import ModelProto

        model = ModelProto.FromString(info.native)
        return model, model.functions
    if info.format is Dialect.TENSORFLOW:
        from tensorboard.compat.proto.graph_pb2 import GraphDef

        graph_def = GraphDef.FromString(info.native)
        return graph_def, graph_def.library.function
    return None, []


def _op_of(function: Any, info: ModelInfo) -> str:
    if info.format is Dialect.TENSORFLOW:
        return str(function.signature.name)
    return f"{function.domain}.{function.name}".removeprefix(".")
