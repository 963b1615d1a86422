"""Finds new IR layers that OpenVINO would reject, which our own kernels would run all the same."""

from __future__ import annotations

from collections.abc import Container, Iterable

from passlens.core.dialects.openvino.inference.opsets import why_undefined
from passlens.core.graph import Dialect, ModelInfo, Node
from passlens.core.verify.check import Check, broken


def check_layers(
    info: ModelInfo, old: Iterable[Node], new: Iterable[Node], custom: Container[str]
) -> Check | None:
    """A verdict, if one of the `new` nodes does not load. `custom` ops have the user's kernels."""
    if info.format is not Dialect.OPENVINO:
        return None
    faults = [(node, why) for node in new if (why := why_undefined(node.op, node.version))]
    accepted = {(node.op, node.version) for node in old} if faults else set()
    for node, why in faults:
        if (node.op, node.version) not in accepted and node.full_op not in custom:
            return broken(f"the result does not load: {node.label}: {why}", node.tensor_name(0))
    return None
