"""One of the two graphs, with numbers that say which nodes look alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from passlens.core.dialects import definition_of
from passlens.core.dialects.conventions import TensorNames
from passlens.core.dialects.hints import hints
from passlens.core.diff.signature import signature
from passlens.core.graph import DType, Graph, Kind, Node, Value, topological


class Numbering(dict[Hashable, int]):
    """Gives equal keys the same number. Both sides share one."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = len(self)
        return number


class Side:
    """Two nodes may be paired if their `sort` is equal, and are unchanged if their `look` is."""

    def __init__(self, graph: Graph, numbers: Numbering) -> None:
        self.graph = graph
        self.order = topological(graph)
        self.sort: dict[int, int] = {}
        self.look: dict[int, int] = {}
        self.origin: dict[int, int] = {}
        """Equal for nodes that are computed in the same way from the model's inputs."""
        self._numbers = numbers
        self._ends: defaultdict[int | None, list[Node]] = defaultdict(list)
        for end in (*graph.of_kind(Kind.INPUT), *graph.of_kind(Kind.OUTPUT)):
            self._ends[end.scope.owner if end.scope else None].append(end)
        for node in graph:
            spelled = definition_of(node.dialect).conventions.spelled
            op = "" if node.kind is Kind.CONSTANT else spelled(node.full_op)
            what = numbers[op, node.kind.value, node.dialect, self._slots(node.id)]
            scopes = graph.enclosing(node.scope) if node.scope else ()
            self.sort[node.id] = numbers[what, tuple(scope.name for scope in scopes if scope)]
            self.look[node.id] = numbers[what, signature(node, graph.info.opsets)]

    def ends(self, owner: int | None) -> list[Node]:
        """The inputs and then the outputs of the model, or of a node's bodies, in order."""
        found = self._ends.get(owner, [])
        return sorted(found, key=lambda end: end.scope.name if end.scope else "")

    def trace(self, inputs: dict[int, int]) -> None:
        """Fill `origin`, given what stands for each of the model's inputs on both sides."""
        graph, origin, look = self.graph, self.origin, self.look
        slots: dict[int, Hashable] = dict(inputs)
        for owner in self._ends.keys() - {None}:
            slots |= {end.id: (self.sort[end.id], at) for at, end in enumerate(self.ends(owner))}
        for node in self.order:
            edges = graph.in_edges(node)
            reads = sorted((to, port, origin.get(at, look[at])) for at, port, _, to in edges)
            own = slots[node] if node in inputs else (look[node], slots.get(node))
            origin[node] = self._numbers[own, *reads]

    @cached_property
    def context(self) -> dict[int, int]:
        """Equal for nodes with the same origin that are also used in the same way to the end."""
        found: dict[int, int] = {}
        for node in reversed(self.order):
            edges = self.graph.out_edges(node)
            uses = sorted((port, to, found.get(at, -1)) for _, port, at, to in edges)
            found[node] = self._numbers["context", self.origin[node], *uses]
        return found

    def tensor_name(self, value: Value) -> str:
        """Empty if the file gives the tensor no name."""
        node = self.graph[value.node]
        if definition_of(node.dialect).conventions.tensor_names is TensorNames.AFTER_NODE:
            return node.tensor_name(value.port)
        return node.outputs[value.port].name if value.port < len(node.outputs) else ""

    def uncopied(self, value: Value) -> Value:
        """The tensor that a chain of Identity nodes hands on."""
        return self._copied.get(value.node, value)

    @cached_property
    def _copied(self) -> dict[int, Value]:
        found: dict[int, Value] = {}
        for node in self.order:
            source = next(iter(self.graph.inputs(node)), None)
            if source and self.graph[node].full_op in hints(self.graph[node]).copies:
                found[node] = found.get(source.node, source)
        return found

    def is_constant(self, value: Value | None) -> bool:
        return value is not None and self.graph[value.node].kind is Kind.CONSTANT

    def stored_type(self, value: Value | None) -> DType | None:
        data = value and self.graph[value.node].data
        return data.dtype if data else None

    def _slots(self, owner: int) -> Hashable:
        ends = self.ends(owner) if owner in self._ends else ()
        return tuple((end.scope.name, end.kind.value) for end in ends if end.scope)
