"""What a dialect adds to the nodes that an edit makes or changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from passlens.core.graph import Delta, DType, Fact, Graph, Kind, ModelInfo, Node, Output, Tensor

if TYPE_CHECKING:
    from passlens.core.rewrite.draft import Draft


class Builder:
    """By default a node needs nothing but what the edit says."""

    def new_op(self, node: Node, info: ModelInfo) -> tuple[Node, ModelInfo]:
        """The node as it is added, and the model's fields once it is."""
        return node, info

    def complete(self, draft: Draft, at: int) -> None:
        """An operation is new, changed or rewired, and the edit has said all that it will."""

    def finished(self, delta: Delta, graph: Graph) -> Delta:
        """A rule's change as it is made, now that all that goes with it is known."""
        return delta

    def cast(self, source: DType, target: DType) -> Node | None:
        """A nameless node that converts a tensor. With one, a diff takes a new type by layers."""
        return None

    def dequantiser(self) -> Node | None:
        """The same for fused integer ops: it reads integers, a scale and a zero point."""
        return None

    def input_attrs(self, stated: Fact) -> Mapping[str, Any]:
        return {}

    def end_output(self, name: str, output: Output) -> Output:
        """What an output node holds, in order to be fetched by this name."""
        return replace(output, name=name)

    def constant_attrs(self, node: Node, data: Tensor) -> Mapping[str, Any]:
        """A constant's attributes, once it holds other values."""
        return node.attrs

    def goes_by_tensor(self, node: Node) -> bool:
        """Whether the node has no name but its tensor's."""
        return node.kind is Kind.INPUT

    def name_fault(self, name: str) -> str:
        """Why a file could not hold this name."""
        return ""
