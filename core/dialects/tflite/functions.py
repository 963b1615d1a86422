"""Each subgraph but the first is a function, which WHILE, IF and their like name."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.dialects.functions import Callee, Functions
from passlens.core.dialects.tflite.tables import thaw
from passlens.core.graph import Node

_ROLES = "then else cond body init decomposition comparator update_computation branch"
SUBGRAPH_ATTRS = frozenset(
    {"subgraph", "called_computations", *(f"{role}_subgraph" for role in _ROLES.split())}
)
_FIRST_PORT = {"IF": 1, "STABLEHLO_CASE": 1, "STABLEHLO_COMPOSITE": 0}
_LOOPS = ("WHILE", "STABLEHLO_WHILE")


def called_by(node: Node) -> list[str]:
    held = (value for name, value in node.attrs.items() if name in SUBGRAPH_ATTRS)
    names = (name for value in held for name in (value if type(value) is tuple else [value]))
    return [] if node.domain else [name for name in names if isinstance(name, str)]


class Subgraphs(Functions):
    def callees(self, node: Node) -> Sequence[Callee]:
        names = called_by(node)
        if not names or thaw(node.native).callsEntry:  # a signature may pass it anything
            return [Callee(name, None) for name in names]
        if node.op in _LOOPS:
            return [Callee(name, 0, ()) for name in names]
        return [Callee(name, _FIRST_PORT.get(node.op)) for name in names]
