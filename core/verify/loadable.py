"""Finds new nodes that the real runtime would reject, though our kernels would run them."""

from __future__ import annotations

from collections.abc import Container, Iterable

from passlens.core.dialects import definition_of
from passlens.core.graph import ModelInfo, Node
from passlens.core.verify.check import Check, broken


def check_layers(
    info: ModelInfo, old: Iterable[Node], new: Iterable[Node], custom: Container[str]
) -> Check | None:
    """A verdict, if one of the `new` nodes does not load. `custom` ops have the user's kernels."""
    runtime = definition_of(info.format).runtime
    faults = [(node, why) for node in new if (why := runtime.why_undefined(node))]
    accepted = {(node.op, node.version) for node in old} if faults else set()
    for node, why in faults:
        if (node.op, node.version) not in accepted and node.full_op not in custom:
            return broken(f"the result does not load: {node.label}: {why}", node.tensor_name(0))
    return None
