"""Chooses the name under which each tensor is saved."""

from __future__ import annotations

import itertools
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence

from passlens.core.graph import Graph, Kind, Node, Value


class TensorNames:
    """Keeps every name, unless an output needs it for another tensor or an outer scope has it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names: dict[Value, str] = {}
        self._invented: set[str] = set()
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def __getitem__(self, value: Value) -> str:
        return self._names.get(value) or self._graph[value.node].outputs[value.port].name

    def name_outputs(
        self, ends: Sequence[Node], outer: ChainMap[str, Value]
    ) -> tuple[list[str], list[tuple[Value, str]]]:
        """Name one graph's outputs. Also list the tensors that need an Identity to carry a name."""
        graph = self._graph
        values = [graph.inputs(end.id)[0] if graph.inputs(end.id) else None for end in ends]
        names = [self._fresh(end.name) if end.name in outer else end.name for end in ends]
        pairs = [(v, name, end) for v, name, end in zip(values, names, ends, strict=True) if v]
        copies: dict[str, Value] = {}
        for value, name, end in sorted(pairs, key=lambda pair: self[pair[0]] != pair[1]):
            producer = graph[value.node]
            renamable = producer.kind is not Kind.INPUT and value not in self._names
            if producer.scope == end.scope and (renamable or self[value] == name):
                self._names[value] = name
            else:
                copies[name] = value
        return names, [(value, name) for name, value in copies.items()]

    def define(self, node: Node, visible: ChainMap[str, Value], returned: set[str]) -> list[str]:
        """Name a node's outputs, avoiding what is visible or kept for the graph's outputs."""
        names = []
        for port, output in enumerate(node.outputs):
            value = Value(node.id, port)
            name = self._names.get(value) or output.name
            if value in self._names:
                pass
            elif node.kind is Kind.INPUT:
                if name in visible and self._is_read_beside(visible[name], node):
                    name = self._names[value] = self._fresh(name)
            elif name in returned or name in visible:
                name = self._names[value] = self._fresh(name)
            elif not output.name and any(self._graph.readers(value)):
                name = self._names[value] = self._fresh(node.label)
            if name:
                visible[name] = value
            names.append(name)
        return names

    def _is_read_beside(self, outer: Value, body_input: Node) -> bool:
        """A body's input may hide an outer tensor, unless an edit has made the body read that."""
        graph = self._graph
        scopes = {graph[edge.target].scope for edge in graph.readers(outer)}
        return any(body_input.scope in graph.enclosing(scope) for scope in scopes)

    def _fresh(self, name: str) -> str:
        numbered = (f"{name}_{number}" for number in self._numbers[name])
        free = (n for n in numbered if n not in self._invented and not self._graph.name_count(n))
        self._invented.add(chosen := next(free))
        return chosen
