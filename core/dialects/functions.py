"""How a dialect defines and calls functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from passlens.core.graph import NOTHING_KNOWN, Fact, Graph, ModelInfo, Node, Shape


@dataclass(frozen=True, slots=True)
class Callee:
    """A function that a node runs.

    Its inputs are the node's from `first_port` on. None means that nobody knows what they are.
    In a loop those are only the first values, and `invariants` are the shapes said to last.
    If it `returns_all`, what is known of the loop's outputs holds in every iteration.
    """

    name: str
    first_port: int | None = 0
    invariants: Sequence[Shape | None] | None = None
    returns_all: bool = False


class Functions:
    """This base serves a dialect that has none."""

    def callees(self, node: Node) -> Sequence[Callee]:
        """What the node would call, if the model had functions of these names."""
        return ()

    def either_container(self, one: Fact, other: Fact) -> Fact:
        """What holds whichever of two values arrives, when neither is a tensor."""
        return NOTHING_KNOWN

    def unpack_functions(self, info: ModelInfo) -> tuple[ModelInfo, list[Graph]]:
        """Take the functions out of `native`, where the file has them. Each is its node 0."""
        return info, []

    def unpack_bodies(self, node: Node) -> Graph | None:
        """The node as node 0, with the bodies that format 1 traces keep in its `native`."""
        return None

    def packed_attrs(self, graph: Graph, node: Node) -> Mapping[str, Any]:
        """The attributes that a node with bodies had before they were unpacked."""
        return node.attrs
